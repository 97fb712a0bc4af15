/* Source lines and inlined calls: from Go's function table for Go code, and else from DWARF. */
#ifndef PP_NAMES_SOURCE_MAP_H
#define PP_NAMES_SOURCE_MAP_H

#include "libop/image/dwarf/debug_info.h"

struct op_source_map;

/*
 * Borrows the file with the DWARF and the file with the code, either of which may be -1. NULL if
 * neither is of use; then err says what is wrong with the DWARF. with_lines is as for DWARF.
 */
struct op_source_map *op_source_map_open(int dwarf_fd, int code_fd, bool with_lines,
					 struct op_error *err);
void op_source_map_close(struct op_source_map *map);

/* NULL if there is only Go's table. */
struct op_debug_info *op_source_map_dwarf(const struct op_source_map *map);

/* These are like op_debug_info_line, op_debug_info_frames and op_debug_info_shortcoming. */
struct op_source_frame op_source_map_line(struct op_source_map *map, uint64_t address);
void op_source_map_frames(struct op_source_map *map, uint64_t address,
			  struct op_source_frames *frames);
const char *op_source_map_shortcoming(const struct op_source_map *map);

/*
 * Returns advice if a line was requested outside Go's table and there is no DWARF. Otherwise NULL.
 */
const char *op_source_map_why_only_go(const struct op_source_map *map);

#endif
