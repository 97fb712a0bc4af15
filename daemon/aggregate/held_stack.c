#include "daemon/aggregate/held_stack.h"

#include "daemon/script/functions.h"

struct op_held_stack *op_held_stack_create(const struct op_stack *stack, enum op_wait_reason reason)
{
	struct op_held_stack *held =
		op_alloc(1, sizeof(*held) + stack->count * sizeof(*held->frames));

	*held = (struct op_held_stack){ 1, reason, stack->root, stack->count };
	for (size_t i = 0; i < stack->count; i++) {
		held->frames[i] = stack->frames[i];
		held->frames[i].place.mapping = NULL;
		op_live_image_hold(held->frames[i].place.image);
		if (held->frames[i].place.image->kind == OP_IMAGE_SCRIPT)
			op_script_frame_hold(held->frames[i].script);
	}
	return held;
}

void op_held_stack_replace(struct op_held_stack **slot, struct op_held_stack *stack)
{
	struct op_held_stack *old = *slot;

	if (stack)
		stack->references++;
	*slot = stack;
	if (!old || --old->references)
		return;
	for (size_t i = 0; i < old->count; i++) {
		if (old->frames[i].place.image->kind == OP_IMAGE_SCRIPT)
			op_script_frame_release(old->frames[i].script);
		op_live_image_release(old->frames[i].place.image);
	}
	free(old);
}
