#include "daemon/vm/outlook.h"

/* A barrier's slow path may restore all the vector registers before it jumps back. */
enum { MOST_INSTRUCTIONS = 96, LONGEST_CALL = 8, LARGEST_RISE = 1 << 20 };

/* False if the stack pointer is no longer known. */
static bool apply(struct op_outlook *outlook, const struct op_unwind_arch *arch,
		  const struct op_effect *effect)
{
	bool is_on_stack = effect->base == arch->stack_pointer && effect->offset < LARGEST_RISE &&
			   effect->offset > -LARGEST_RISE;

	if (effect->kind == OP_EFFECT_STORE) {
		if (effect->operand == arch->frame_pointer && is_on_stack &&
		    !outlook->sets_frame_pointer && !outlook->saves_frame_pointer) {
			outlook->saves_frame_pointer = true;
			outlook->saved_at = outlook->rise + effect->offset;
		}
		return true;
	}
	outlook->sets_frame_pointer |= effect->operand == arch->frame_pointer;
	if (effect->operand != arch->stack_pointer)
		return true;
	if (effect->kind != OP_EFFECT_SET || !is_on_stack) {
		outlook->end = effect->base == arch->frame_pointer ? OP_UNDOES_FRAME_RECORD :
								     OP_LOSES_STACK_POINTER;
		return false;
	}
	outlook->rise += effect->offset;
	return true;
}

struct op_outlook op_look_ahead(struct op_text *text, uint64_t address, op_frame_test *is_whole,
				const void *context)
{
	struct op_outlook outlook = { .end = OP_FRAME_IS_WHOLE };
	struct op_decoded_instruction instruction;

	for (int count = 0; count < MOST_INSTRUCTIONS; count++) {
		if (!op_text_decode(text, address, &instruction) ||
		    instruction.flow == OP_FLOW_TRAP || is_whole(context, address, &instruction))
			break;
		if (instruction.flow == OP_FLOW_RETURN) {
			outlook.end = OP_FRAME_IS_GONE;
			break;
		}
		address = instruction.flow == OP_FLOW_JUMP ? instruction.target : instruction.next;
		if (instruction.flow == OP_FLOW_INDIRECT_JUMP || !op_text_at(text, address).left) {
			outlook.end = OP_LEAVES_CODE;
			break;
		}
		for (size_t i = 0; i < instruction.effect_count && !op_is_call(&instruction); i++) {
			if (!apply(&outlook, text->arch, &instruction.effects[i]))
				return outlook;
		}
	}
	return outlook;
}

bool op_follows_call(struct op_text *text, uint64_t address)
{
	struct op_decoded_instruction instruction;

	for (uint64_t size = 2; size <= LONGEST_CALL; size++) {
		if (op_text_decode(text, address - size, &instruction) &&
		    op_is_call(&instruction) && instruction.next == address)
			return true;
	}
	return false;
}
