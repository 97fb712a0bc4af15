#include "daemon/aggregate/branches.h"

#include "libutil/units.h"

/* Where two records are further apart than this, one between them is missing. */
#define LONGEST_STRAIGHT_RUN (64 * OP_KIB)

struct end {
	const struct op_mapping *mapping;
	struct op_entry_key key;
};

static struct end end_at(struct op_key_maker *maker, const struct op_placed_sample *sample,
			 const struct op_entry_key *key, uint64_t address)
{
	const struct op_frame frame = { .place = op_machine_place_address(maker->machine, sample,
									  address) };
	struct end end = { frame.place.mapping,
			   op_key_of_frames(maker, sample->task, OP_NO_STACK, &frame, 1) };

	end.key.event = key->event;
	end.key.context = key->context;
	if (frame.place.image == sample->task->process->jit_code)
		end.key.moment = key->moment;
	return end;
}

static bool can_run_straight(const struct end *from, const struct end *to)
{
	return from->mapping && from->mapping == to->mapping &&
	       to->key.offset - from->key.offset < LONGEST_STRAIGHT_RUN;
}

bool op_add_branches(struct op_key_maker *maker, const struct op_placed_sample *sample,
		     const struct op_entry_key *key)
{
	const struct op_branch_stack *stack = &sample->record->sample.branches;
	struct op_window *window = &maker->batch->window;
	struct end next_taken = { 0 };

	if (window->links.count >= OP_LARGEST_WINDOW)
		return false;
	for (size_t i = 0; i < stack->count; i++) {
		struct end from = end_at(maker, sample, key, stack->items[i].from);
		struct end to = end_at(maker, sample, key, stack->items[i].to);
		const struct op_link_key branch = { OP_LINK_BRANCH, from.key, to.key };
		const struct op_link_key run = { OP_LINK_FALL_THROUGH, to.key, next_taken.key };

		op_window_add_link(window, &branch, 1, stack->items[i].was_mispredicted);
		if (stack->is_unbroken && can_run_straight(&to, &next_taken))
			op_window_add_link(window, &run, 1, 0);
		next_taken = from;
	}
	return true;
}
