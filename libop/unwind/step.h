/* Unwinds one frame: finds the caller's registers. It fails where it would have to guess. */
#ifndef LIBOP_UNWIND_STEP_H
#define LIBOP_UNWIND_STEP_H

#include "libop/unwind/state.h"
#include "libop/unwind/table.h"

/* stack is a copy of the memory from the stack pointer upwards. */
void op_unwind_begin(struct op_unwind_state *state, const struct op_user_registers *registers,
		     const void *stack, size_t stack_size);

enum op_step_result {
	OP_STEPPED_TO_CALLER, /* pc is a return address */
	OP_STEPPED_TO_INTERRUPTED, /* out of a signal handler: pc has yet to run */
	OP_STEP_FAILED,
};

/*
 * step is NULL for code that has no file. Code without CFI is unwound by its frame pointer.
 * was_called says that pc is a return address.
 */
enum op_step_result op_unwind_step(struct op_unwind_state *state,
				   const struct op_unwind_table *table, const struct op_step *step,
				   bool was_called);

#endif
