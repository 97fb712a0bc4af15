/* From one frame to its caller's. Where the way is not certain, it stops. */
#ifndef LIBOP_UNWIND_STEP_H
#define LIBOP_UNWIND_STEP_H

#include "libop/unwind/state.h"
#include "libop/unwind/table.h"

/* Whether this build can walk stacks at all: on x86-64 and arm64. */
bool op_unwind_is_supported(void);

/* The value for perf_event_attr.sample_regs_user. */
uint64_t op_unwind_register_mask(void);

/* registers and stack are as the kernel sampled them. */
void op_unwind_begin(struct op_unwind_state *state, const void *registers, const void *stack,
		     size_t stack_size);

enum op_step_result {
	OP_STEPPED_TO_CALLER, /* pc is a return address */
	OP_STEPPED_TO_INTERRUPTED, /* out of a signal handler: pc has yet to run */
	OP_STEP_FAILED,
};

/*
 * step is NULL for code that has no file. Code without information is left by its frame pointer.
 * was_called says that pc is a return address.
 */
enum op_step_result op_unwind_step(struct op_unwind_state *state,
				   const struct op_unwind_table *table, const struct op_step *step,
				   bool was_called);

#endif
