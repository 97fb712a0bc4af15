#include "daemon/stacks/walker.h"

#include "daemon/stacks/stages.h"

static op_frame_producer *const producers[] = {
	op_follow_kernel_chain,
	op_unwind_stack_copy,
	op_follow_frame_pointers,
};

static op_frame_rewriter *const rewriters[] = {
	op_start_at_sampled_instruction,
	op_add_script_frames,
};

int op_walker_init(struct op_walker *walker, struct op_machine *machine, size_t longest_chain,
		   struct op_error *err)
{
	walker->machine = machine;
	walker->longest_chain = longest_chain;
	walker->gap = op_live_image_named(OP_IMAGE_LABEL, OP_MISSING_FRAMES_NAME);
	if (!longest_chain)
		return 0;
	return op_unwind_tables_init(&walker->tables, machine->options.host,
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

const struct op_stack *op_walk_stack(struct op_walker *walker,
				     const struct op_placed_sample *sample)
{
	struct op_stack *stack = &walker->stack;
	struct op_walk walk = {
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
		.stack = stack,
	};

	op_vm_groups_clear(&walker->vm_groups);
	stack->count = 0;
	stack->reason = OP_REASON_UNKNOWN;
	stack->root = walker->longest_chain ? produce_frames(&walk) : OP_NO_STACK;
	for (size_t i = 0; i < OP_COUNT_OF(rewriters) && !walk.must_wait; i++)
		rewriters[i](&walk);
	return walk.must_wait ? NULL : stack;
}
