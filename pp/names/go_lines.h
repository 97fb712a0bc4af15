/* Source lines and inlined calls, from Go's function table. */
#ifndef PP_NAMES_GO_LINES_H
#define PP_NAMES_GO_LINES_H

#include "libop/image/dwarf/debug_info.h"

struct op_go_lines;

/* Borrows fd until it is closed. NULL if the file has no function table, or a damaged one. */
struct op_go_lines *op_go_lines_open(int fd);
void op_go_lines_close(struct op_go_lines *lines);

/*
 * These are like op_debug_info_line and op_debug_info_frames. They return false if it is not Go's
 * code, or if the records for it make no sense.
 */
bool op_go_lines_line(struct op_go_lines *lines, uint64_t address, struct op_source_frame *frame);
bool op_go_lines_frames(struct op_go_lines *lines, uint64_t address,
			struct op_source_frames *frames);

#endif
