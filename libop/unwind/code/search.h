/*
 * A breadth-first search of the instructions that can run after a given one, without entering
 * calls. Those behind the fewest calls come first, since a call may never return.
 */
#ifndef LIBOP_UNWIND_CODE_SEARCH_H
#define LIBOP_UNWIND_CODE_SEARCH_H

#include "libop/unwind/code/text.h"

struct op_search_node {
	uint64_t key; /* the instruction's address */
	size_t parent; /* the index of the one before it */
};

struct op_addresses {
	OP_VECTOR_FIELDS(uint64_t);
};

/* Set text and bridge, and leave the rest zero. */
struct op_search {
	struct op_text *text;
	uint64_t bridge; /* the assumed target of indirect jumps, or 0 */

	/* The instruction being visited. */
	uint64_t address;
	struct op_decoded_instruction instruction;

	bool is_incomplete; /* it has met an indirect jump or unknown code, or has given up */

	OP_TABLE(struct op_search_node) nodes;
	size_t visited;
	OP_VECTOR(struct op_search_node) after_calls;
};

void op_search_begin(struct op_search *search, uint64_t address);
void op_search_deinit(struct op_search *search);
#define auto_search op_auto(op_search_deinit)

/* False if none is left. */
bool op_search_next(struct op_search *search);

/* Gives the instructions from the one being visited back to the first. */
void op_search_trace_back(const struct op_search *search, struct op_addresses *path);

#endif
