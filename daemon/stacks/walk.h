/* The walk of one sample's stack, and what all stages need for it. */
#ifndef DAEMON_STACKS_WALK_H
#define DAEMON_STACKS_WALK_H

#include "daemon/machine/machine.h"
#include "daemon/stacks/memo.h"
#include "daemon/stacks/stack.h"
#include "daemon/stacks/tables.h"

struct op_walk {
	struct op_machine *machine;
	struct op_unwind_tables *tables;
	struct op_memos *memos;
	struct op_script_stage *scripts;
	struct op_vm_groups *vm_groups;
	size_t longest_chain; /* at which the kernel cuts its own walk short */
	struct op_live_image *gap;

	const struct op_sample *sample;
	uint64_t time;
	struct op_task *task;
	struct op_place sampled_place;
	struct op_interpreter *in_vm; /* NULL unless it runs a VM whose frames are read */
	const struct op_user_frames *walked_ahead; /* or NULL */

	struct op_stack *stack;
	bool must_wait; /* something is still being loaded, so the walk is to be done again */
	bool has_met_unreadable_file;
	bool has_vm_frames;
	const struct op_mapping *user_mapping; /* of the last frame, and likely of its caller */
	uint64_t self_call; /* a return address whose frame record has led to itself, or 0 */

	/* thumb_bit is 1 on 32-bit Arm. mode is 1 if the last frame is in Thumb code. */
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
static inline __attribute__((always_inline)) bool op_walk_add_user_frame(struct op_walk *walk,
									 uint64_t address,
									 bool is_return_address,
									 uint64_t stack_pointer)
{
	struct op_place place = op_walk_find_place(walk, address, is_return_address);

	if (!place.mapping)
		return false;
	walk->user_mapping = place.mapping;
	walk->mode = address & walk->thumb_bit;
	return op_stack_push(walk->stack,
			     (struct op_frame){ place,
						{ stack_pointer },
						.is_return_address = is_return_address });
}

/* Adds the frame that stands for missing ones, unless that is the last already. */
void op_walk_add_gap(struct op_walk *walk);

/*
 * Before a caller whose call does not lead straight to the last frame, adds the frame between them
 * if the code shows it. False if it does not.
 */
bool op_walk_add_frame_between(struct op_walk *walk, uint64_t return_address);

/* How to unwind a frame, according to one of the unwinder's methods. */
struct op_frame_rules {
	enum { OP_RULES_FOUND, OP_RULES_LOADING, OP_RULES_UNREADABLE } state;

	/*
	 * The step says how to find the caller's registers, and is valid until the next is asked
	 * for. Both are NULL for code without a file, which is unwound by its frame pointer.
	 */
	struct op_unwind_table *table;
	const struct op_step *step;
};

/*
 * Finds the unwind table of the place's image, and leaves the result's step NULL.
 * If the table is still being loaded and is not overdue, must_wait is set.
 */
static inline struct op_frame_rules op_walk_find_table(struct op_walk *walk,
						       const struct op_place *place)
{
	struct op_unwind_slot *slot = op_unwind_tables_find(walk->tables, place->image);

	if (!slot && !place->image->traits->is_mapped_elf)
		return (struct op_frame_rules){ .state = OP_RULES_FOUND };
	if (!slot)
		slot = op_unwind_tables_request(walk->tables, walk->task, place);
	slot->used_at = walk->time;
	if (!slot->lookup.is_done) {
		walk->must_wait |= !slot->is_overdue;
		return (struct op_frame_rules){ .state = OP_RULES_LOADING };
	}
	walk->has_met_unreadable_file |= !slot->table;
	return (struct op_frame_rules){ slot->table ? OP_RULES_FOUND : OP_RULES_UNREADABLE,
					.table = slot->table };
}

/* Starts to read the code that the place's table wants, and sets must_wait in the same way. */
void op_walk_wait_for_code(struct op_walk *walk, const struct op_place *place);

static inline struct op_frame_place op_walk_last_place(const struct op_walk *walk)
{
	const struct op_frame *frame = op_walk_last_frame(walk);

	return (struct op_frame_place){ frame->place.offset | walk->mode,
					frame->is_return_address };
}

/* This and the next are about the outermost frame so far, which must be in user code. */
static inline __attribute__((always_inline)) struct op_frame_rules op_walk_find_rules(
	struct op_walk *walk, enum op_unwind_method method)
{
	const struct op_place *place = &op_walk_last_frame(walk)->place;
	struct op_frame_rules rules = op_walk_find_table(walk, place);

	if (!rules.table)
		return rules;
	rules.step = op_unwind_table_step(rules.table, method, op_walk_last_place(walk));
	if (rules.step->kind != OP_FRAME_PENDING)
		return rules;
	op_walk_wait_for_code(walk, place);
	return (struct op_frame_rules){ .state = OP_RULES_LOADING };
}

/* What must come before a return address. */
enum op_caller_check { OP_ANY_CALL, OP_CALL_TO_LAST_FRAME };

enum op_verdict op_walk_check_caller(struct op_walk *walk, uint64_t return_address,
				     enum op_caller_check check);

/* Whether the last frame is in a file that a process starts in. */
bool op_walk_is_in_first_image(const struct op_walk *walk);

/* Whether the last frame, which has this step, is where its thread began. */
static inline bool op_walk_is_at_root(const struct op_walk *walk, const struct op_step *step)
{
	return step && (step->kind == OP_FRAME_ROOT ||
			(step->is_at_entry && op_walk_is_in_first_image(walk)));
}

#endif
