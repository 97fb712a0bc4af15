#include "daemon/stacks/stack.h"

void op_stack_replace(struct op_stack *stack, size_t first, size_t count, struct op_frame frame)
{
	if (count == 0 && stack->count == OP_MAX_FRAMES) {
		stack->count--;
		stack->root = OP_ROOT_TOO_DEEP;
	}

	size_t outer = stack->count - first - count;

	if (count != 1)
		memmove(&stack->frames[first + 1], &stack->frames[first + count],
			outer * sizeof(frame));
	stack->frames[first] = frame;
	stack->count = first + 1 + outer;
}
