/* Source lines and inlined calls, from DWARF. Units are indexed only when they are asked about. */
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
};

struct op_source_frames {
	OP_VECTOR_FIELDS(struct op_source_frame);
};

/*
 * Borrows fd for as long as it is open. A module's addresses are those of module.h. Without lines,
 * frames have only their functions, which takes less reading.
 */
struct op_debug_info *op_debug_info_open(int fd, bool with_lines, struct op_error *err);
void op_debug_info_close(struct op_debug_info *info);

/* The line of the instruction itself; function is left NULL. Cheaper than the frames. */
struct op_source_frame op_debug_info_line(struct op_debug_info *info, uint64_t address);

/*
 * Replaces frames with the function that the instruction is in, and then each one that this was
 * inlined into, at the line of the call. There is always at least one.
 */
void op_debug_info_frames(struct op_debug_info *info, uint64_t address,
			  struct op_source_frames *frames);

/* The file that dwz moved a part of it to, for as long as it is open; or -1. */
int op_debug_info_shared_fd(const struct op_debug_info *info);

/* Why some frames are missing, such as a .dwo file that was not found; or NULL. */
const char *op_debug_info_shortcoming(const struct op_debug_info *info);

#endif
