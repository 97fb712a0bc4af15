/*
 * Finds where functions start in code that no table describes, by a linear sweep around an address.
 * A label is an instruction that the one before it cannot fall through to.
 */
#ifndef LIBOP_UNWIND_CODE_STARTS_H
#define LIBOP_UNWIND_CODE_STARTS_H

#include "libop/unwind/code/text.h"

enum { OP_MOST_LABELS = 3 };

/* What lies before an address. */
struct op_starts_before {
	uint64_t function; /* the nearest sure start, or 0 */

	/*
	 * The labels since then that may be starts too, or cases of a switch. The nearest is first.
	 */
	uint64_t labels[OP_MOST_LABELS];
	size_t label_count;
};

struct op_starts {
	uint64_t entry; /* the file's entry point */
	OP_TABLE(struct op_swept_block) blocks;
	size_t size; /* of those, in bytes */
};

struct op_label {
	uint64_t address;
	bool starts_function;
};

struct op_swept_block {
	uint64_t key; /* its address, with the Thumb bit */
	OP_VECTOR(struct op_label) labels;
};

void op_starts_deinit(struct op_starts *starts);

struct op_starts_before op_starts_find(struct op_starts *starts, struct op_text *text,
				       uint64_t address);

#endif
