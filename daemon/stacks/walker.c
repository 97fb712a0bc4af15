#include "daemon/stacks/walker.h"

#include "daemon/stacks/stages.h"

static enum op_stack_root take_frames_walked_ahead(struct op_walk *walk)
{
	if (!walk->walked_ahead)
		return OP_TRY_NEXT_PRODUCER;
	op_each (frame, walk->walked_ahead) {
		if (!op_stack_push(walk->stack, *frame))
			return OP_ROOT_TOO_DEEP;
	}
	return walk->walked_ahead->root;
}

static op_frame_producer *const producers[] = {
	op_follow_kernel_chain,
	take_frames_walked_ahead,
	op_unwind_stack_copy,
	op_follow_frame_pointers,
};

static op_frame_rewriter *const rewriters[] = {
	op_start_at_sampled_instruction,
	op_add_script_frames,
};

int op_walker_init(struct op_walker *walker, unsigned number, struct op_machine *machine,
		   size_t longest_chain, struct op_error *err)
{
	walker->machine = machine;
	walker->longest_chain = longest_chain;
	walker->gap = op_live_image_named(OP_IMAGE_LABEL, OP_MISSING_FRAMES_NAME);
	if (!longest_chain)
		return 0;
	return op_unwind_tables_init(&walker->tables, machine->options.host, number,
				     machine->options.lookup_done_fd, err);
}

void op_walker_deinit(struct op_walker *walker)
{
	op_unwind_tables_deinit(&walker->tables);
	op_script_stage_deinit(&walker->scripts);
	op_vm_groups_deinit(&walker->vm_groups);
	op_memos_deinit(&walker->memos);
	op_live_image_release(op_take(&walker->gap));
}

/* Ends a stack that no producer has ended. A kernel thread's is whole without any user frames. */
static enum op_stack_root root_without_user_frames(const struct op_walk *walk)
{
	const struct op_task *task = walk->task;

	if (walk->sample->mode == OP_MODE_USER)
		return OP_ROOT_CALLER_NOT_FOUND;
	if (task->tid == 0 || strcmp(task->process->application ?: "", OP_KERNEL_IMAGE) == 0)
		return OP_ROOT_WHOLE;
	return OP_ROOT_NO_USER_CONTEXT;
}

static enum op_stack_root produce_frames(struct op_walk *walk)
{
	if (walk->sample->is_under_overload)
		return OP_ROOT_SKIPPED;
	if (walk->sample->mode != OP_MODE_USER && walk->sample->mode != OP_MODE_KERNEL)
		return OP_ROOT_CALLER_NOT_FOUND;
	for (size_t i = 0; i < OP_COUNT_OF(producers); i++) {
		enum op_stack_root root = producers[i](walk);

		if (root != OP_TRY_NEXT_PRODUCER)
			return root;
	}
	return root_without_user_frames(walk);
}

static struct op_walk begin_walk(struct op_walker *walker, const struct op_placed_sample *sample)
{
	op_vm_groups_clear(&walker->vm_groups);
	walker->stack.count = 0;
	walker->stack.reason = OP_REASON_UNKNOWN;
	return (struct op_walk){
		.machine = walker->machine,
		.tables = &walker->tables,
		.memos = &walker->memos,
		.scripts = &walker->scripts,
		.vm_groups = &walker->vm_groups,
		.longest_chain = walker->longest_chain,
		.gap = walker->gap,
		.sample = &sample->record->sample,
		.time = sample->record->time,
		.task = sample->task,
		.sampled_place = sample->place,
		.in_vm = op_vm_interpreter(&sample->task->process->script),
		.stack = &walker->stack,
	};
}

const struct op_stack *op_walk_stack(struct op_walker *walker,
				     const struct op_placed_sample *sample,
				     const struct op_user_frames *walked_ahead)
{
	struct op_walk walk = begin_walk(walker, sample);

	walk.walked_ahead = walked_ahead;
	walk.stack->root = walker->longest_chain ? produce_frames(&walk) : OP_NO_STACK;
	for (size_t i = 0; i < OP_COUNT_OF(rewriters) && !walk.must_wait; i++)
		rewriters[i](&walk);
	return walk.must_wait ? NULL : walk.stack;
}

bool op_walk_user_frames(struct op_walker *walker, const struct op_placed_sample *sample,
			 struct op_user_frames *frames)
{
	struct op_walk walk = begin_walk(walker, sample);

	frames->root = op_unwind_stack_copy(&walk);
	if (walk.must_wait || walk.has_met_unreadable_file)
		return false;

	/* The correction for skid needs the tables that this walker has used. */
	if (walk.sample->mode == OP_MODE_USER)
		op_start_at_sampled_instruction(&walk);
	frames->count = walk.stack->count;
	op_vector_reserve(frames, frames->count + 1);
	memcpy(frames->items, walk.stack->frames, frames->count * sizeof(*frames->items));
	return true;
}
