/* The inside of an unwind table, for the files that implement table.h. */
#ifndef LIBOP_UNWIND_TABLE_PRIVATE_H
#define LIBOP_UNWIND_TABLE_PRIVATE_H

#include "libop/unwind/code/calls.h"
#include "libop/unwind/sources.h"
#include "libutil/hash.h"

/* Offsets from here on do not fit in a cache slot, and have no step. */
#define OP_UNWIND_OFFSET_LIMIT (UINT64_C(1) << 40)

struct op_step_cache {
	uint64_t *slots; /* 0 if free: steps are numbered from 1 */
	size_t size; /* a power of two */
	size_t used;
};

/* Equal steps are stored once. Most functions share a few, which then stay in the CPU's cache. */
struct op_distinct_step {
	struct op_digest key;
	struct op_step step;
};

struct op_unwind_table {
	struct op_step_cache cache;
	OP_TABLE(struct op_distinct_step) steps;
	OP_VECTOR(struct op_rule) rules;

	struct op_unwind_sources sources;
	struct op_calls calls;
};

/* Converts a frame's file offset to a virtual address. Fails if the offset is in no segment. */
bool op_unwind_table_address(const struct op_unwind_table *table, struct op_frame_place place,
			     uint64_t *address);

/* Returns an address within the instruction that the frame is executing, or 0. */
uint64_t op_unwind_table_instruction(const struct op_unwind_table *table,
				     struct op_frame_place place);

/* Describes the call before a return address. Returns NULL if its code has not been read yet. */
const struct op_call_site *op_unwind_table_call_site(struct op_unwind_table *table,
						     uint64_t return_offset);

#endif
