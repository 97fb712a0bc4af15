/* The tables that lead from an offset in bytecode or in machine code to a place in the source. */
#ifndef DAEMON_VM_V8_POSITIONS_H
#define DAEMON_VM_V8_POSITIONS_H

#include "daemon/vm/v8/layout.h"
#include "libutil/cursor.h"

/* Either may be -1, for none. */
struct op_v8_position {
	int32_t offset; /* in the script */
	int32_t inlining; /* the index of the inlined call that it is in */
};

struct op_v8_position op_v8_unpack_position(uint64_t packed);

/* Returns the position of the last entry at or before the offset. */
struct op_v8_position op_v8_find_position(const struct op_v8_layout *layout, struct op_cursor table,
					  int64_t offset);

/*
 * The offset of the bytecode that baseline code runs at this offset, or -1. sizes has the size of
 * each bytecode, for each of the three sizes of operands.
 */
int32_t op_v8_find_bytecode(struct op_cursor table, uint64_t code_offset, struct op_cursor bytecode,
			    struct op_cursor sizes);

#endif
