/*
 * Unwinds one frame, by replacing its registers with its caller's. After a failure the registers
 * are undefined. This does not check that the caller is plausible.
 */
#ifndef LIBOP_UNWIND_STEP_H
#define LIBOP_UNWIND_STEP_H

#include "libop/unwind/state.h"
#include "libop/unwind/table.h"

/* The step must have rules. was_called says that pc is a return address. */
bool op_unwind_by_rules(struct op_unwind_state *state, const struct op_unwind_table *table,
			const struct op_step *step, bool was_called);

struct op_frame_record {
	uint64_t frame_pointer;
	uint64_t return_address;
};

/* These assume that the frame pointer points at a frame record. The first changes no registers. */
bool op_unwind_read_frame_record(struct op_unwind_state *state, struct op_frame_record *record);
bool op_unwind_by_frame_record(struct op_unwind_state *state);

/* Whether the step and the registers that it starts from are sure enough to need no check. */
static inline bool op_unwind_is_sure(const struct op_unwind_state *state,
				     const struct op_step *step)
{
	uint32_t used =
		step->cfa.kind == OP_RULE_IS_OFFSET && step->cfa.base < OP_UNWIND_REGISTERS ?
			UINT32_C(1) << step->cfa.base :
			state->registers.arch->callee_saved;

	return step->kind == OP_FRAME_ORDINARY && step->trust == OP_EXACT &&
	       !(state->doubted & used);
}

/* Whether the step leads to an instruction that has yet to run, and not to a return address. */
static inline bool op_step_resumes(const struct op_step *step)
{
	return step->kind == OP_FRAME_TRAMPOLINE || step->kind == OP_FRAME_INJECTED;
}

#endif
