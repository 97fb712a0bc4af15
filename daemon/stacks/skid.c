/*
 * Makes the sampled instruction the first frame. Usually it is already. But a precise sample's
 * stack is taken some instructions after its address (the skid), and by then the sampled function
 * may have called another one, or returned.
 */
#include "daemon/stacks/stages.h"

enum { MOST_CALLS_IN_SKID = 4 };

static bool is_in_sampled_function(const struct op_walk *walk, const struct op_frame *frame)
{
	const struct op_place *sampled = &walk->sampled_place;
	const struct op_unwind_slot *slot = op_unwind_tables_find(walk->tables, frame->place.image);

	if (frame->place.image != sampled->image)
		return false;
	if (!slot || !slot->lookup.is_done || !slot->table)
		return true;
	return op_unwind_table_same_function(slot->table, sampled->offset,
					     frame->place.offset - frame->is_return_address);
}

/* Counts the frames of the sampled function and its callees, or returns 0 if it has returned. */
static size_t count_frames_to_replace(const struct op_walk *walk)
{
	const struct op_stack *stack = walk->stack;

	if (!walk->sample->is_precise || walk->sample->mode != OP_MODE_USER)
		return OP_MIN(stack->count, 1);
	for (size_t i = 0; i < OP_MIN(stack->count, MOST_CALLS_IN_SKID + 1); i++) {
		if (is_in_sampled_function(walk, &stack->frames[i]))
			return i + 1;
	}
	return 0;
}

void op_start_at_sampled_instruction(struct op_walk *walk)
{
	size_t count = count_frames_to_replace(walk);
	struct op_frame frame = {
		.place = walk->sampled_place,
		.stack_pointer = count ? walk->stack->frames[count - 1].stack_pointer : 0,
	};

	if (count == 1 && walk->stack->frames[0].place.offset == frame.place.offset)
		frame.vm_group = walk->stack->frames[0].vm_group;
	op_stack_replace(walk->stack, 0, count, frame);
}
