/* Evaluates the DWARF expressions that occur in CFI. Branches are not supported. */
#ifndef LIBOP_UNWIND_EXPRESSION_H
#define LIBOP_UNWIND_EXPRESSION_H

#include "libop/unwind/state.h"
#include "libutil/cursor.h"

/* first, if not NULL, is pushed before the expression runs. False if it cannot be evaluated. */
bool op_unwind_evaluate(struct op_unwind_state *state, struct op_cursor expression,
			const uint64_t *first, uint64_t *result);

#endif
