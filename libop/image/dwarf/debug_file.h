/* Finds and verifies separate debug files. */
#ifndef LIBOP_IMAGE_DWARF_DEBUG_FILE_H
#define LIBOP_IMAGE_DWARF_DEBUG_FILE_H

#include "libop/image/elf/elf_file.h"
#include "libutil/text.h"

/* A binary's references to its debug file: the build-id and .gnu_debuglink. */
struct op_debug_link {
	struct op_image_id id;
	char name[256]; /* from .gnu_debuglink, or "" */
	uint32_t checksum;
};

/* elf may be NULL if the binary is gone. */
struct op_debug_link op_debug_link_of(const struct op_image_id *id, Elf *elf);

/* Adds the standard locations of the debug file under root. path is the binary's, within root. */
void op_debug_file_candidates(const struct op_debug_link *link, const char *root, const char *path,
			      struct op_words *paths);

/* Verifies a candidate by its build-id or, without one, by the CRC in .gnu_debuglink. */
bool op_is_debug_file(const struct op_debug_link *link, int fd);

/*
 * Opens the supplementary file that dwz made for the debug file fd, or returns -1. name and id come
 * from .gnu_debugaltlink. Every ancestor of the debug file is tried as a root, so this works inside
 * an archive.
 */
int op_open_shared_debug_file(int fd, const char *name, const struct op_image_id *id);

#endif
