#include "libop/unwind/expression.h"

#include <dwarf.h>

enum { MAX_DEPTH = 16, MAX_LENGTH = 256 };

struct evaluation {
	struct op_cursor code;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->depth == MAX_DEPTH)
		op_cursor_fail(&evaluation->code);
	else
		evaluation->stack[evaluation->depth++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
	if (evaluation->depth)
		return evaluation->stack[--evaluation->depth];
	op_cursor_fail(&evaluation->code);
	return 0;
}

static void run_binary(struct evaluation *evaluation, uint8_t opcode)
{
	uint64_t b = pop(evaluation);
	uint64_t a = pop(evaluation);

	switch (opcode) {
	case DW_OP_plus:
		push(evaluation, a + b);
		break;
	case DW_OP_minus:
		push(evaluation, a - b);
		break;
	case DW_OP_mul:
		push(evaluation, a * b);
		break;
	case DW_OP_and:
		push(evaluation, a & b);
		break;
	case DW_OP_or:
		push(evaluation, a | b);
		break;
	case DW_OP_shl:
		push(evaluation, b < 64 ? a << b : 0);
		break;
	case DW_OP_shr:
		push(evaluation, b < 64 ? a >> b : 0);
		break;
	case DW_OP_ge:
		push(evaluation, (int64_t)a >= (int64_t)b);
		break;
	default:
		op_cursor_fail(&evaluation->code);
	}
}

/* DW_OP_const1u to DW_OP_const8s: the sizes double, and every second one is signed. */
static uint64_t take_constant(struct op_cursor *code, unsigned form)
{
	unsigned size = 1U << (form / 2);
	uint64_t value = op_cursor_fixed(code, size);

	return form % 2 ? op_sign_extend(value, 8 * size) : value;
}

static bool run_one(struct evaluation *evaluation, struct op_unwind_state *state)
{
	struct op_cursor *code = &evaluation->code;
	uint8_t opcode = (uint8_t)op_cursor_fixed(code, 1);
	uint64_t value = state->registers.pc;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		push(evaluation, opcode - DW_OP_lit0);
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		push(evaluation, take_constant(code, opcode - DW_OP_const1u));
	} else if (opcode == DW_OP_constu || opcode == DW_OP_consts) {
		push(evaluation, opcode == DW_OP_constu ? op_cursor_varint(code) :
							  (uint64_t)op_cursor_sleb128(code));
	} else if ((opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) || opcode == DW_OP_bregx) {
		uint64_t number = opcode == DW_OP_bregx ? op_cursor_varint(code) :
							  (uint64_t)opcode - DW_OP_breg0;

		if (number != state->registers.arch->program_counter &&
		    !op_unwind_register(state, number, &value))
			return false;
		push(evaluation, value + (uint64_t)op_cursor_sleb128(code));
	} else if (opcode == DW_OP_deref) {
		if (!op_unwind_load(state, op_unwind_word(state, pop(evaluation)), &value))
			return false;
		push(evaluation, value);
	} else if (opcode == DW_OP_plus_uconst) {
		value = pop(evaluation);
		push(evaluation, value + op_cursor_varint(code));
	} else if (opcode == DW_OP_drop) {
		pop(evaluation);
	} else if (opcode == DW_OP_dup) {
		value = pop(evaluation);
		push(evaluation, value);
		push(evaluation, value);
	} else {
		run_binary(evaluation, opcode);
	}
	return true;
}

bool op_unwind_evaluate(struct op_unwind_state *state, struct op_cursor expression,
			const uint64_t *first, uint64_t *result)
{
	struct evaluation evaluation = { .code = expression };

	if (expression.left > MAX_LENGTH)
		return false;
	if (first)
		push(&evaluation, *first);
	while (evaluation.code.left) {
		if (!run_one(&evaluation, state))
			return false;
	}
	*result = op_unwind_word(state, pop(&evaluation));
	return !evaluation.code.failed;
}
