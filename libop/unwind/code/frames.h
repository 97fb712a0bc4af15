/*
 * Derives rows from machine code that no table describes. was_called says that address is a return
 * address. A result of false means that no row was found.
 */
#ifndef LIBOP_UNWIND_CODE_FRAMES_H
#define LIBOP_UNWIND_CODE_FRAMES_H

#include "libop/unwind/code/text.h"
#include "libop/unwind/rules/row.h"

/* Follows the code to a return, and finds where that takes its return address from. */
bool op_follow_to_return(struct op_text *text, uint64_t address, bool was_called,
			 struct op_unwind_row *row);

struct op_way_in {
	uint64_t start; /* of the function */
	uint64_t bridge; /* the assumed target of its indirect jumps, or 0 */
};

/* Follows the code from its function's start, and sees what frame that builds. */
bool op_follow_from_start(struct op_text *text, struct op_way_in way, uint64_t address,
			  bool was_called, struct op_unwind_row *row);

/* For an instruction in a procedure linkage table (PLT), which begins at first. */
void op_describe_stub(struct op_text *text, uint64_t first, uint64_t address,
		      struct op_unwind_row *row);

/* Recognizes a signal trampoline by its bytes. */
bool op_match_signal_trampoline(struct op_text *text, uint64_t address, bool was_called,
				struct op_unwind_row *row);

#endif
