/* Separate debug files: where they are kept, and whether one is the right one. */
#ifndef LIBOP_IMAGE_DWARF_DEBUG_FILE_H
#define LIBOP_IMAGE_DWARF_DEBUG_FILE_H

#include "libop/image/elf/elf_file.h"
#include "libutil/text.h"

/* What a binary says about its debug file. */
struct op_debug_link {
	struct op_image_id id;
	char name[256]; /* from .gnu_debuglink, or "" */
	uint32_t checksum;
};

/* elf may be NULL if the binary is gone. */
struct op_debug_link op_debug_link_of(const struct op_image_id *id, Elf *elf);

/* Adds the usual places under root, for a binary whose path below that root is given. */
void op_debug_file_candidates(const struct op_debug_link *link, const char *root, const char *path,
			      struct op_words *paths);

/* By build-id, or else by the link's checksum. */
bool op_is_debug_file(const struct op_debug_link *link, int fd);

/*
 * Opens the file that dwz made for the debug file behind fd, which gives its name and id; or -1. It
 * may be in any tree that holds the debug file, such as an archive.
 */
int op_open_shared_debug_file(int fd, const char *name, const struct op_image_id *id);

#endif
