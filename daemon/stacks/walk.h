/* The walk of one sample's stack, and what all stages need for it. */
#ifndef DAEMON_STACKS_WALK_H
#define DAEMON_STACKS_WALK_H

#include "daemon/machine/machine.h"
#include "daemon/stacks/stack.h"
#include "daemon/stacks/tables.h"

struct op_walk {
	struct op_machine *machine;
	struct op_unwind_tables *tables;
	size_t longest_chain; /* at which the kernel cuts its own walk short */

	const struct op_sample *sample;
	uint64_t time;
	const struct op_task *task;
	struct op_place sampled_place;

	struct op_stack *stack;
	bool must_wait; /* something is still being loaded, so the walk is to be done again */
	const struct op_mapping *user_mapping; /* of the last frame, and likely of its caller */
};

/* The outermost frame so far. There must be one. */
static inline struct op_frame *op_walk_last_frame(const struct op_walk *walk)
{
	return &walk->stack->frames[walk->stack->count - 1];
}

/* False if the stack is full, or if the address is in no code and so cannot be a frame. */
static inline bool op_walk_add_user_frame(struct op_walk *walk, uint64_t address,
					  bool is_return_address, uint64_t stack_pointer)
{
	/* A call can be the last instruction of its mapping, so look up the byte before. */
	struct op_place place = op_process_find(walk->task->process, address - is_return_address,
						walk->time, walk->user_mapping);

	if (!place.mapping)
		return false;
	walk->user_mapping = place.mapping;
	place.offset += is_return_address;
	return op_stack_push(walk->stack,
			     (struct op_frame){ place, stack_pointer, is_return_address });
}

/* What the call frame information (CFI) says of a frame. */
struct op_frame_cfi {
	enum { OP_CFI_FOUND, OP_CFI_LOADING, OP_CFI_UNREADABLE } state;

	/*
	 * The step is the CFI row for the frame's address: how to find the CFA and the caller's
	 * registers. It is valid until the next is asked for. Both are NULL for code without a
	 * file, which is unwound by its frame pointer.
	 */
	struct op_unwind_table *table;
	const struct op_step *step;
};

/*
 * Looks up the CFI of the outermost frame so far, which must be in user code. If the image's table
 * is still being loaded and is not overdue, this sets must_wait.
 */
struct op_frame_cfi op_walk_find_cfi(struct op_walk *walk);

/* Whether the last frame, which has this step, is where its thread began. */
bool op_walk_is_at_root(const struct op_walk *walk, const struct op_step *step);

#endif
