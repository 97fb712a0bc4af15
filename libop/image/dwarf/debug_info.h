/* Source lines and inlined calls, from DWARF. Compilation units are indexed on first use. */
#ifndef LIBOP_IMAGE_DWARF_DEBUG_INFO_H
#define LIBOP_IMAGE_DWARF_DEBUG_INFO_H

#include "libop/image/elf/elf_file.h"
#include "libutil/vector.h"

struct op_debug_info;

/* The strings last until the debug information is closed. What is unknown is NULL or 0. */
struct op_source_frame {
	const char *function; /* its linkage name if it has one */
	const char *file;
	unsigned line;
	unsigned discriminator; /* tells apart the blocks of code on one line */
	unsigned first_line; /* on which the function is declared */
};

struct op_source_frames {
	OP_VECTOR_FIELDS(struct op_source_frame);
};

/*
 * Borrows fd until it is closed. Addresses in a kernel module are as described in module.h. If
 * with_lines is false, frames have only function names, which is faster.
 */
struct op_debug_info *op_debug_info_open(int fd, bool with_lines, struct op_error *err);
void op_debug_info_close(struct op_debug_info *info);

/* Whether any of it is split DWARF, whose functions are described in other files. */
bool op_debug_info_is_split(const struct op_debug_info *info);

/* Adds a path at which a .dwp package may be. One beside the file itself needs no adding. */
void op_debug_info_add_package(struct op_debug_info *info, const char *path);

/* Returns the path of the package that has its split units, or NULL if there is none. */
const char *op_debug_info_package(struct op_debug_info *info);

/* Returns the instruction's file and line, with no function. It is cheaper than the frames. */
struct op_source_frame op_debug_info_line(struct op_debug_info *info, uint64_t address);

/*
 * Replaces frames with the inline stack at address, innermost first. Each outer frame has the line
 * of the inlined call. There is always at least one frame.
 */
void op_debug_info_frames(struct op_debug_info *info, uint64_t address,
			  struct op_source_frames *frames);

/* Returns a borrowed descriptor of the supplementary file made by dwz, or -1. */
int op_debug_info_shared_fd(const struct op_debug_info *info);

/* Why some frames are missing, such as a .dwo file that was not found; or NULL. */
const char *op_debug_info_shortcoming(const struct op_debug_info *info);

#endif
