/*
 * User frames that the kernel has found by following frame pointers. Its chain runs on past the
 * last real frame, so it is cut at the root or at the first address that is in no code.
 */
#include "daemon/stacks/stages.h"

enum op_stack_root op_follow_frame_pointers(struct op_walk *walk)
{
	const struct op_chain *chain = &walk->sample->user_chain;
	bool in_kernel = walk->sample->mode == OP_MODE_KERNEL;

	if (!chain->count)
		return OP_TRY_NEXT_PRODUCER;
	for (size_t i = 0; i < chain->count; i++) {
		if (walk->stack->count == OP_MAX_FRAMES)
			return OP_ROOT_TOO_DEEP;
		if (!op_walk_add_user_frame(walk, chain->addresses[i], i > 0, 0))
			return i == 0 && in_kernel ? OP_ROOT_NO_USER_CONTEXT :
						     OP_ROOT_CALLER_NOT_FOUND;
		if (op_walk_is_at_root(walk, op_walk_find_cfi(walk).step))
			return OP_ROOT_WHOLE;
	}
	return walk->stack->count >= walk->longest_chain ? OP_ROOT_TOO_DEEP :
							   OP_ROOT_CALLER_NOT_FOUND;
}
