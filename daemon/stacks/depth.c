#include "daemon/stacks/depth.h"

/* A thread's stacks count as deep if at least 4, and 1 in 50, of its latest were cut short. */
enum { FEWEST_DEEP = 4, RAREST_DEEP = 50, LATEST = 1024 };

/* The root frame's own rules may read a little above its stack pointer. */
enum { ROOT_FRAME_SIZE = 256 };

static uint64_t root_stack_pointer(const struct op_stack *stack)
{
	const struct op_frame *root = &stack->frames[stack->count - 1];

	return root->place.image->kind == OP_IMAGE_SCRIPT ? 0 : root->stack_pointer;
}

static bool is_beyond_copy(const struct op_sample *sample, const struct op_stack *stack)
{
	uint64_t start = sample->registers->values[sample->registers->arch->stack_pointer];

	return root_stack_pointer(stack) > start + sample->stack_size;
}

/* Until the BPF program knows where a stack ends, it tries to read its full 256 KB. */
static void learn_top(struct op_capture *capture, const struct op_captured *captured,
		      const struct op_stack *stack)
{
	uint64_t root = stack->root == OP_ROOT_WHOLE ? root_stack_pointer(stack) : 0;

	if (root && !captured->stack_top)
		op_capture_set_top(capture, captured, root + ROOT_FRAME_SIZE);
	else if (stack->root == OP_ROOT_TOO_DEEP && captured->stack_top)
		op_capture_set_top(capture, captured, 0);
}

static void ask_for_more(struct op_depth_watch *watch, const struct op_placed_sample *sample)
{
	unsigned session = op_notices_session(watch->notices);
	struct op_error why;

	if (op_capture_try(watch->capture, sample->task->comm, sample->record->time, &why) == 0 ||
	    watch->told_in_session == session)
		return;
	watch->told_in_session = session;
	op_notify(watch->notices, OP_NOTE,
		  "some stacks are deeper than the kernel's copy of them, and no more can be read "
		  "(%s); --stack-size=63K may help",
		  why.message);
}

void op_depth_watch_note(struct op_depth_watch *watch, const struct op_placed_sample *placed,
			 const struct op_stack *stack)
{
	const struct op_sample *sample = &placed->record->sample;
	struct op_depth_counts *counts = &placed->task->depth;

	if (!watch->capture || !sample->registers)
		return;
	if (++counts->walked == LATEST)
		*counts = (struct op_depth_counts){ counts->walked / 2, counts->too_deep / 2 };
	if (sample->captured) {
		learn_top(watch->capture, sample->captured, stack);
		if (stack->root == OP_ROOT_WHOLE && is_beyond_copy(sample, stack))
			op_capture_prolong(watch->capture, placed->task->comm,
					   placed->record->time);
	} else if (stack->root == OP_ROOT_TOO_DEEP && ++counts->too_deep >= FEWEST_DEEP &&
		   counts->too_deep * RAREST_DEEP >= counts->walked) {
		ask_for_more(watch, placed);
	}
}
