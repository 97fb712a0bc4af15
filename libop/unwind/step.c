#include "libop/unwind/step.h"

#define BIT(number) (UINT32_C(1) << (number))

enum { NO_REGISTER = 0xff, CACHE_LINE = 64, PREFETCHED = 2048 };

#if defined(__x86_64__)

/* ax bx cx dx si di bp sp ip, and r8 to r15, in the kernel's order. */
#define SAMPLED_MASK 0xff01ffULL
static const uint8_t sampled_registers[] = { 0, 3, 2,  1,  4,  5,  6,  7, NO_REGISTER,
					     8, 9, 10, 11, 12, 13, 14, 15 };
enum { FP = 6, SP = 7, PC = 16, LINK = NO_REGISTER };
#define CALLEE_SAVED (BIT(3) | BIT(FP) | 0xf000U)
#define ADDRESS_BITS UINT64_MAX

#elif defined(__aarch64__)

/* x0 to x30, sp and pc. */
#define SAMPLED_MASK 0x1ffffffffULL
static const uint8_t sampled_registers[] = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10,
					     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					     22, 23, 24, 25, 26, 27, 28, 29, 30, 31, NO_REGISTER };
enum { FP = 29, SP = 31, PC = NO_REGISTER, LINK = 30 };
#define CALLEE_SAVED 0x3ff80000U
/* The bits above may hold a pointer authentication code. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

#else

#define SAMPLED_MASK 0ULL
static const uint8_t sampled_registers[] = { NO_REGISTER };
enum { FP = 0, SP = 1, PC = NO_REGISTER, LINK = NO_REGISTER };
#define CALLEE_SAVED 0U
#define ADDRESS_BITS UINT64_MAX

#endif

/* In arm64's signal frame: past the siginfo, the ucontext's head and the fault address. */
enum { ARM64_SAVED_REGISTERS = 128 + 176 + 8 };

static const bool has_link_register = (int)LINK != (int)NO_REGISTER;

bool op_unwind_is_supported(void)
{
	return SAMPLED_MASK;
}

uint64_t op_unwind_register_mask(void)
{
	return SAMPLED_MASK;
}

static void set_register(struct op_unwind_state *state, unsigned number, uint64_t value)
{
	state->registers[number] = value;
	state->known |= BIT(number);
}

/* Another CPU wrote the copy, and each frame would otherwise wait for its own line. */
static void prefetch_stack(struct op_unwind_state *state)
{
	uint64_t walked = state->registers[SP] - state->stack_start;

	if (walked >= state->stack_size)
		return;

	size_t end = OP_MIN((size_t)walked + PREFETCHED, state->stack_size);
	size_t at = OP_MAX((size_t)walked, state->prefetched);

	for (; at < end; at += CACHE_LINE)
		__builtin_prefetch(state->stack + at);
	state->prefetched = at;
}

void op_unwind_begin(struct op_unwind_state *state, const void *registers, const void *stack,
		     size_t stack_size)
{
	struct op_cursor values =
		op_cursor_over(registers, sizeof(sampled_registers) * sizeof(uint64_t));

	state->known = 0;
	for (size_t i = 0; i < sizeof(sampled_registers); i++) {
		if (sampled_registers[i] == NO_REGISTER)
			state->pc = op_cursor_native64(&values);
		else
			set_register(state, sampled_registers[i], op_cursor_native64(&values));
	}
	state->stack = stack;
	state->stack_size = stack_size;
	state->stack_start = state->registers[SP];
	state->prefetched = 0;
	state->ran_off_stack = false;
	prefetch_stack(state);
}

static bool find_frame_address(struct op_unwind_state *state, const struct op_unwind_table *table,
			       const struct op_step *step, uint64_t *frame)
{
	const struct op_rule *rules = op_unwind_table_rules(table, step);

	if (step->frame.kind == OP_RULE_IS_EXPRESSION)
		return op_unwind_evaluate(state, op_unwind_table_expression(table, &step->frame),
					  NULL, PC, frame);
	if (step->frame.kind != OP_RULE_IS_OFFSET)
		return false;
	if (op_unwind_register(state, step->frame.number, frame)) {
		*frame += (uint64_t)step->frame.value;
		return true;
	}

	/*
	 * On arm64 a frame pointer does not give the caller's sp. But it points at the caller's
	 * own.
	 */
	for (size_t i = 0; step->frame.number == SP && i < step->rule_count; i++) {
		if (rules[i].number == FP && rules[i].kind == OP_RULE_AT_OFFSET &&
		    op_unwind_register(state, FP, frame)) {
			*frame -= (uint64_t)rules[i].value;
			return true;
		}
	}
	return false;
}

static bool apply_rule(struct op_unwind_state *state, const struct op_unwind_table *table,
		       const struct op_rule *rule, uint64_t frame, uint64_t *value)
{
	*value = frame + (uint64_t)rule->value;
	switch (rule->kind) {
	case OP_RULE_AT_OFFSET:
		/* Epilogues pop registers without saying so. Such a one has its old value again. */
		if (*value < state->stack_start)
			return op_unwind_register(state, rule->number, value);
		return op_unwind_load(state, *value, value);
	case OP_RULE_IS_OFFSET:
		return true;
	case OP_RULE_IN_REGISTER:
		return op_unwind_register(state, (uint32_t)rule->value, value);
	case OP_RULE_AT_EXPRESSION:
	case OP_RULE_IS_EXPRESSION:
		return op_unwind_evaluate(state, op_unwind_table_expression(table, rule), &frame,
					  PC, value) &&
		       (rule->kind == OP_RULE_IS_EXPRESSION ||
			op_unwind_load(state, *value, value));
	default:
		return false;
	}
}

static enum op_step_result step_by_rules(struct op_unwind_state *state,
					 const struct op_unwind_table *table,
					 const struct op_step *step, bool was_called)
{
	const struct op_rule *rules = op_unwind_table_rules(table, step);
	uint32_t return_bit =
		step->return_register < OP_UNWIND_REGISTERS ? BIT(step->return_register) : 0;
	uint32_t known = state->known & (CALLEE_SAVED | (was_called ? 0 : return_bit));
	uint64_t values[OP_UNWIND_REGISTERS];
	uint64_t old_sp = 0;
	uint64_t frame;

	if (!find_frame_address(state, table, step, &frame))
		return OP_STEP_FAILED;
	op_unwind_register(state, SP, &old_sp);
	for (size_t i = 0; i < step->rule_count; i++) {
		values[i] = 0;
		known &= ~BIT(rules[i].number);
		if (apply_rule(state, table, &rules[i], frame, &values[i]))
			known |= BIT(rules[i].number);
	}
	state->known = known;
	set_register(state, SP, frame);
	for (size_t i = 0; i < step->rule_count; i++) {
		if (known & BIT(rules[i].number))
			state->registers[rules[i].number] = values[i];
	}
	/* glibc's lazy binding on arm64 leaves out of its frame the pair that the PLT pushed. */
	for (size_t i = 0; has_link_register && !step->is_signal_frame && i < step->rule_count;
	     i++) {
		if (rules[i].number == LINK && rules[i].kind == OP_RULE_AT_OFFSET &&
		    rules[i].value == 8)
			state->registers[SP] += 16;
	}
	if (!op_unwind_register(state, step->return_register, &state->pc))
		return OP_STEP_FAILED;
	state->known &= ~return_bit;
	state->pc &= ADDRESS_BITS;

	/*
	 * Only a function that has called nothing can have no frame. This is what ends every walk.
	 */
	if (state->registers[SP] < old_sp + was_called)
		return OP_STEP_FAILED;
	return step->is_signal_frame ? OP_STEPPED_TO_INTERRUPTED : OP_STEPPED_TO_CALLER;
}

static enum op_step_result step_by_frame_pointer(struct op_unwind_state *state)
{
	uint64_t record;
	uint64_t next_record;

	/* Even where sp is not known, its last value bounds the chain from below. */
	if (!op_unwind_register(state, FP, &record) || record % sizeof(record) ||
	    record < state->registers[SP] || !op_unwind_load(state, record, &next_record) ||
	    !op_unwind_load(state, record + sizeof(record), &state->pc))
		return OP_STEP_FAILED;
	state->known = has_link_register ? 0 : BIT(SP);
	state->registers[SP] = record + 2 * sizeof(record);
	state->pc &= ADDRESS_BITS;
	set_register(state, FP, next_record);
	return OP_STEPPED_TO_CALLER;
}

static enum op_step_result step_out_of_stub(struct op_unwind_state *state)
{
	if (has_link_register) {
		if (!op_unwind_register(state, LINK, &state->pc))
			return OP_STEP_FAILED;
		state->pc &= ADDRESS_BITS;
		return OP_STEPPED_TO_CALLER;
	}
	if (!op_unwind_load(state, state->registers[SP], &state->pc))
		return OP_STEP_FAILED;
	state->registers[SP] += sizeof(state->pc);
	return OP_STEPPED_TO_CALLER;
}

/* A function has set up a frame if the latest frame record holds its own return address. */
static bool is_frameless(struct op_unwind_state *state)
{
	uint64_t record;
	uint64_t saved;
	uint64_t link;

	if (!op_unwind_register(state, LINK, &link))
		return false;
	return !op_unwind_register(state, FP, &record) ||
	       !op_unwind_load(state, record + sizeof(record), &saved) ||
	       ((saved ^ link) & ADDRESS_BITS);
}

static enum op_step_result step_out_of_arm64_signal(struct op_unwind_state *state)
{
	uint64_t saved;

	if (!op_unwind_register(state, SP, &saved))
		return OP_STEP_FAILED;
	saved += ARM64_SAVED_REGISTERS;
	for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++, saved += sizeof(saved)) {
		if (!op_unwind_load(state, saved, &state->registers[number]))
			return OP_STEP_FAILED;
	}
	state->known = UINT32_MAX;
	return op_unwind_load(state, saved, &state->pc) ? OP_STEPPED_TO_INTERRUPTED :
							  OP_STEP_FAILED;
}

enum op_step_result op_unwind_step(struct op_unwind_state *state,
				   const struct op_unwind_table *table, const struct op_step *step,
				   bool was_called)
{
	prefetch_stack(state);
	switch (step ? step->kind : OP_STEP_UNDESCRIBED) {
	case OP_STEP_RULES:
		return step_by_rules(state, table, step, was_called);
	case OP_STEP_STUB:
		return was_called ? OP_STEP_FAILED : step_out_of_stub(state);
	case OP_STEP_MAYBE_FRAMELESS:
		return !was_called && is_frameless(state) ? step_out_of_stub(state) :
							    step_by_frame_pointer(state);
	case OP_STEP_SIGNAL_RETURN:
		return step_out_of_arm64_signal(state);
	case OP_STEP_UNDESCRIBED:
	case OP_STEP_NEAR_ENTRY:
		return step_by_frame_pointer(state);
	default:
		return OP_STEP_FAILED;
	}
}
