#include "daemon/stacks/memo.h"

void op_memos_deinit(struct op_memos *memos)
{
	for (size_t i = 0; i < OP_MEMOS; i++) {
		op_vector_deinit(&memos->by_tid[i].frames);
		op_vector_deinit(&memos->by_tid[i].steps);
	}
}

static uint64_t space_serial(const struct op_task *task)
{
	return task->process->space ? task->process->space->serial : 0;
}

static struct op_memo *memo_for(struct op_memos *memos, const struct op_task *task)
{
	return &memos->by_tid[(uint32_t)task->tid % OP_MEMOS];
}

void op_memos_forget(struct op_memos *memos, const struct op_task *task)
{
	memo_for(memos, task)->frames.count = 0;
}

void op_memos_begin_walk(struct op_memos *memos, const struct op_task *task,
			 const struct op_stack *stack)
{
	struct op_memo *memo = memo_for(memos, task);
	bool holds = memo->tid == task->tid && memo->space_serial == space_serial(task) &&
		     memo->jit_code == task->process->jit_code &&
		     memo->interpreter == task->process->script.interpreter;

	memos->memo = memo;
	memos->candidates = holds ? memo->frames.count : 0;
	memos->shared = memos->step_count = 0;
	memos->first_frame = stack->count;
}

static inline bool is_unchanged(const struct op_remembered_step *step,
				struct op_unwind_state *state)
{
	uint64_t word;

	if (!step->slots.return_address ||
	    !op_unwind_load(state, step->slots.return_address, &word) ||
	    (word & state->address_mask) != step->pc)
		return false;
	return !step->slots.frame_pointer ||
	       (op_unwind_load(state, step->slots.frame_pointer, &word) &&
		word == step->frame_pointer);
}

bool op_memos_try_candidate(struct op_memos *memos, struct op_unwind_state *state,
			    struct op_stack *stack)
{
	const struct op_memo *memo = memos->memo;
	size_t outer = memos->candidates - 1;
	const struct op_remembered_step *here = &memo->steps.items[outer];

	if (here->pc != state->registers.pc ||
	    here->frame_pointer != op_unwind_frame_pointer(state) ||
	    memo->frames.items[outer].is_return_address !=
		    stack->frames[stack->count - 1].is_return_address ||
	    stack->count + outer > OP_MAX_FRAMES)
		return false;
	for (size_t i = outer; i > 0; i--) {
		if (!is_unchanged(&memo->steps.items[i - 1], state)) {
			memos->candidates = i;
			return false;
		}
	}
	for (size_t i = outer; i > 0; i--)
		stack->frames[stack->count++] = memo->frames.items[i - 1];
	memos->shared = outer;
	return true;
}

void op_memos_remember(struct op_memos *memos, const struct op_task *task,
		       const struct op_stack *stack)
{
	struct op_memo *memo = memos->memo;
	size_t count = memos->shared + memos->step_count;

	/* A frame that no step has led to, such as a gap, cannot be checked. */
	if (count != stack->count - memos->first_frame || count > OP_MOST_REMEMBERED_FRAMES)
		return;
	memo->tid = task->tid;
	memo->space_serial = space_serial(task);
	memo->jit_code = task->process->jit_code;
	memo->interpreter = task->process->script.interpreter;
	op_vector_reserve(&memo->frames, count);
	op_vector_reserve(&memo->steps, count);
	memo->frames.count = memo->steps.count = count;
	for (size_t i = 0; i < memos->step_count; i++) {
		memo->frames.items[count - 1 - i] = stack->frames[memos->first_frame + i];
		memo->steps.items[count - 1 - i] = memos->steps[i];
	}
}
