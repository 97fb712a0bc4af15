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
	struct op_live_image *gap;

	const struct op_sample *sample;
	uint64_t time;
	const struct op_task *task;
	struct op_place sampled_place;

	struct op_stack *stack;
	bool must_wait; /* something is still being loaded, so the walk is to be done again */
	const struct op_mapping *user_mapping; /* of the last frame, and likely of its caller */

	/* On 32-bit Arm, these are 1: always, and if the last frame returns to Thumb code. */
	uint64_t thumb_bit;
	uint64_t mode;
};

/* The outermost frame so far. There must be one. */
static inline struct op_frame *op_walk_last_frame(const struct op_walk *walk)
{
	return &walk->stack->frames[walk->stack->count - 1];
}

/* The place has no mapping if the address is in no code. */
static inline struct op_place op_walk_find_place(const struct op_walk *walk, uint64_t address,
						 bool is_return_address)
{
	/* A call can be the last instruction of its mapping, so look up the byte before. */
	struct op_place place = op_process_find(walk->task->process,
						(address & ~walk->thumb_bit) - is_return_address,
						walk->time, walk->user_mapping);

	place.offset += is_return_address;
	return place;
}

/* False if the stack is full, or if the address is in no code and so cannot be a frame. */
static inline bool op_walk_add_user_frame(struct op_walk *walk, uint64_t address,
					  bool is_return_address, uint64_t stack_pointer)
{
	struct op_place place = op_walk_find_place(walk, address, is_return_address);

	if (!place.mapping)
		return false;
	walk->user_mapping = place.mapping;
	walk->mode = address & walk->thumb_bit;
	return op_stack_push(walk->stack,
			     (struct op_frame){ place, stack_pointer, is_return_address });
}

/* Adds the frame that stands for missing ones, unless that is the last already. */
void op_walk_add_gap(struct op_walk *walk);

/*
 * Before a caller whose call does not lead straight to the last frame, adds the frame between them
 * if the code shows it. False if it does not.
 */
bool op_walk_add_frame_between(struct op_walk *walk, uint64_t return_address);

/* What one method says of a frame. */
struct op_frame_rules {
	enum { OP_RULES_FOUND, OP_RULES_LOADING, OP_RULES_UNREADABLE } state;

	/*
	 * The step says how to find the caller's registers, and is valid until the next is asked
	 * for. Both are NULL for code without a file, which is unwound by its frame pointer.
	 */
	struct op_unwind_table *table;
	const struct op_step *step;
};

/* What must come before a return address. */
enum op_caller_check { OP_ANY_CALL, OP_CALL_TO_LAST_FRAME };

/*
 * These two are about the outermost frame so far, which must be in user code. If they need a table
 * or code that is still being loaded and is not overdue, they set must_wait.
 */
struct op_frame_rules op_walk_find_rules(struct op_walk *walk, enum op_unwind_method method);
enum op_verdict op_walk_check_caller(struct op_walk *walk, uint64_t return_address,
				     enum op_caller_check check);

/* Whether the last frame, which has this step, is where its thread began. */
bool op_walk_is_at_root(const struct op_walk *walk, const struct op_step *step);

#endif
