/*
 * A thread's outer frames seldom change from one sample to the next. So its last whole stack is
 * remembered, with the words that each step has read. A walk that arrives at one of those frames
 * only has to see that the words further out are still the same.
 */
#ifndef DAEMON_STACKS_MEMO_H
#define DAEMON_STACKS_MEMO_H

#include "daemon/machine/tasks/tasks.h"
#include "daemon/stacks/stack.h"
#include "libop/unwind/state.h"

enum { OP_MOST_REMEMBERED_FRAMES = 256, OP_MEMOS = 64 };

struct op_remembered_step {
	uint64_t pc;
	uint64_t frame_pointer;
	struct op_slots_read slots; /* by the step that has led to the frame */
};

struct op_memo {
	/* The frames are valid only while these four are unchanged. */
	int32_t tid;
	uint64_t space_serial;
	const struct op_live_image *jit_code;
	const struct op_interpreter *interpreter;

	/* Both have the root first. */
	OP_VECTOR(struct op_frame) frames;
	OP_VECTOR(struct op_remembered_step) steps;
};

/* All zeros is empty. */
struct op_memos {
	struct op_memo by_tid[OP_MEMOS];

	/* These are about the walk in progress. */
	struct op_memo *memo;
	size_t candidates; /* how many of the memo's frames it may still arrive at */
	size_t shared; /* how many it has taken over */
	size_t first_frame; /* the index of its first user frame in the stack */
	size_t step_count;
	struct op_remembered_step steps[OP_MOST_REMEMBERED_FRAMES];
};

void op_memos_deinit(struct op_memos *memos);

void op_memos_forget(struct op_memos *memos, const struct op_task *task);

/* Call before the first user frame is added. */
void op_memos_begin_walk(struct op_memos *memos, const struct op_task *task,
			 const struct op_stack *stack);

bool op_memos_try_candidate(struct op_memos *memos, struct op_unwind_state *state,
			    struct op_stack *stack);

/* Call with the state of each frame that is added. True if this has added all the rest. */
static inline bool op_memos_complete(struct op_memos *memos, struct op_unwind_state *state,
				     struct op_stack *stack)
{
	const struct op_frame *frames = memos->memo->frames.items;
	uint64_t stack_pointer = op_unwind_stack_pointer(state);

	if (memos->step_count < OP_MOST_REMEMBERED_FRAMES)
		memos->steps[memos->step_count++] = (struct op_remembered_step){
			state->registers.pc, op_unwind_frame_pointer(state), state->slots_read
		};
	while (memos->candidates && frames[memos->candidates - 1].stack_pointer < stack_pointer)
		memos->candidates--;
	return memos->candidates && frames[memos->candidates - 1].stack_pointer == stack_pointer &&
	       op_memos_try_candidate(memos, state, stack);
}

/* Call if the stack is whole. */
void op_memos_remember(struct op_memos *memos, const struct op_task *task,
		       const struct op_stack *stack);

#endif
