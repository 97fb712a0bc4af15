/* User frames, unwound with CFI from the sample's registers and its copy of the stack. */
#include "daemon/stacks/stages.h"
#include "libop/unwind/step.h"

static bool add_frame(struct op_walk *walk, const struct op_unwind_state *state,
		      bool is_return_address)
{
	const struct op_user_registers *registers = &state->registers;

	return op_walk_add_user_frame(walk, registers->pc, is_return_address,
				      registers->values[registers->arch->stack_pointer]);
}

static enum op_stack_root add_callers(struct op_walk *walk, struct op_unwind_state *state)
{
	while (walk->stack->count < OP_MAX_FRAMES) {
		struct op_frame_cfi cfi = op_walk_find_cfi(walk);
		struct op_frame *frame = op_walk_last_frame(walk);
		bool was_called = frame->is_return_address;

		if (cfi.state != OP_CFI_FOUND)
			return cfi.state == OP_CFI_LOADING ? OP_ROOT_SKIPPED :
							     OP_ROOT_CALLER_NOT_FOUND;
		if (op_walk_is_at_root(walk, cfi.step))
			return OP_ROOT_WHOLE;

		/* A signal handler returns to the start of a trampoline, which no call precedes. */
		if (cfi.step &&
		    (cfi.step->is_signal_frame || cfi.step->kind == OP_STEP_SIGNAL_RETURN))
			frame->is_return_address = false;

		enum op_step_result result = op_unwind_step(state, cfi.table, cfi.step, was_called);

		if (result == OP_STEP_FAILED ||
		    !add_frame(walk, state, result == OP_STEPPED_TO_CALLER))
			return state->ran_off_stack ? OP_ROOT_TOO_DEEP : OP_ROOT_CALLER_NOT_FOUND;
	}
	return OP_ROOT_TOO_DEEP;
}

static enum op_stack_root unwind_from(struct op_walk *walk, uint64_t pc)
{
	const struct op_sample *sample = walk->sample;
	bool in_kernel = sample->mode == OP_MODE_KERNEL;
	struct op_unwind_state state;

	op_unwind_begin(&state, sample->registers, sample->stack, sample->stack_size);
	state.registers.pc = pc;

	/* During exec and exit, the user registers refer to memory that is gone. */
	if ((in_kernel && !sample->stack_size) || !add_frame(walk, &state, false))
		return in_kernel ? OP_ROOT_NO_USER_CONTEXT : OP_ROOT_CALLER_NOT_FOUND;
	return sample->is_32_bit ? OP_ROOT_CALLER_NOT_FOUND : add_callers(walk, &state);
}

/*
 * For a precise sample, the kernel puts the precise address into the registers. With recent PEBS
 * the other registers are of the same moment, but with IBS and older PEBS they are of the later
 * interrupt. The sample does not say which, so the interrupt's address is tried second.
 */
static enum op_stack_root unwind_precise_sample(struct op_walk *walk)
{
	const struct op_sample *sample = walk->sample;
	uint64_t interrupted = sample->user_chain.count ? sample->user_chain.addresses[0] : 0;
	enum op_stack_root root = unwind_from(walk, sample->registers->pc);

	if (root == OP_ROOT_WHOLE || !interrupted || interrupted == sample->address)
		return root;

	size_t first_count = walk->stack->count;

	walk->stack->count = 0;
	root = unwind_from(walk, interrupted);

	/* A walk that starts in the wrong function soon fails, so the longer one is believed. */
	if (root == OP_ROOT_WHOLE || walk->stack->count > first_count)
		return root;
	walk->stack->count = 0;
	return unwind_from(walk, sample->registers->pc);
}

enum op_stack_root op_unwind_stack_copy(struct op_walk *walk)
{
	const struct op_sample *sample = walk->sample;

	if (!sample->registers)
		return OP_TRY_NEXT_PRODUCER;
	if (sample->is_precise && sample->mode == OP_MODE_USER)
		return unwind_precise_sample(walk);
	return unwind_from(walk, sample->registers->pc);
}
