/* Finds where a function ends by following its instructions from the entry. */
#ifndef LIBOP_IMAGE_ELF_CODE_EXTENT_H
#define LIBOP_IMAGE_ELF_CODE_EXTENT_H

#include "libop/unwind/isa/instruction.h"

struct op_code_extent_query {
	op_instruction_decoder *decode;
	struct op_cursor code; /* from the entry on, as far as the function can reach at most */
	uint64_t entry; /* with the Thumb bit, if it applies */
	bool is_arm; /* then the low bits of addresses hold the decoder's state */

	/* For all queries on one file, the number of instructions that may still be decoded. */
	size_t *budget;
};

/*
 * The size of the code that is certainly the function's. A call may never return, and a jump may be
 * a tail call, so what they lead to counts only if it is seen to be part of a loop.
 */
size_t op_certain_code_size(const struct op_code_extent_query *query);

/* The size of the code that may be the function's: all of it, unless every path can be followed. */
size_t op_possible_code_size(const struct op_code_extent_query *query);

#endif
