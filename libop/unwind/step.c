#include "libop/unwind/step.h"

#include "libop/unwind/expression.h"

#define BIT(number) (UINT32_C(1) << (number))

enum { CACHE_LINE = 64, PREFETCHED = 2048 };

/* Where the stack pointer is unknown, this is its last known value: a bound from below. */
static uint64_t *stack_pointer(struct op_unwind_state *state)
{
	return &state->registers.values[state->registers.arch->stack_pointer];
}

static bool has_link_register(const struct op_unwind_arch *arch)
{
	return arch->link_register != OP_NO_REGISTER;
}

/* Another CPU wrote the copy, so without this each frame would be a cache miss. */
static void prefetch_stack(struct op_unwind_state *state)
{
	uint64_t walked = *stack_pointer(state) - state->stack_start;

	if (walked >= state->stack_size)
		return;

	size_t end = OP_MIN((size_t)walked + PREFETCHED, state->stack_size);
	size_t at = OP_MAX((size_t)walked, state->prefetched);

	for (; at < end; at += CACHE_LINE)
		__builtin_prefetch(state->stack + at);
	state->prefetched = at;
}

void op_unwind_begin(struct op_unwind_state *state, const struct op_user_registers *registers,
		     const void *stack, size_t stack_size)
{
	state->registers = *registers;
	state->stack = stack;
	state->stack_size = stack_size;
	state->stack_start = *stack_pointer(state);
	state->prefetched = 0;
	state->ran_off_stack = false;
	prefetch_stack(state);
}

static bool find_cfa(struct op_unwind_state *state, const struct op_unwind_table *table,
		     const struct op_step *step, uint64_t *cfa)
{
	const struct op_unwind_arch *arch = state->registers.arch;
	const struct op_rule *rules = op_unwind_table_rules(table, step);

	if (step->cfa.kind == OP_RULE_IS_EXPRESSION)
		return op_unwind_evaluate(state, op_unwind_table_expression(table, &step->cfa),
					  NULL, cfa);
	if (step->cfa.kind != OP_RULE_IS_OFFSET)
		return false;
	if (op_unwind_register(state, step->cfa.number, cfa)) {
		*cfa += (uint64_t)step->cfa.value;
		return true;
	}

	/*
	 * On arm64, a step by frame pointer leaves the stack pointer unknown. But the frame pointer
	 * points at where its old value is saved, and the CFI says how far that is from the CFA.
	 */
	for (size_t i = 0; step->cfa.number == arch->stack_pointer && i < step->rule_count; i++) {
		if (rules[i].number == arch->frame_pointer && rules[i].kind == OP_RULE_AT_OFFSET &&
		    op_unwind_register(state, arch->frame_pointer, cfa)) {
			*cfa -= (uint64_t)rules[i].value;
			return true;
		}
	}
	return false;
}

static bool apply_rule(struct op_unwind_state *state, const struct op_unwind_table *table,
		       const struct op_rule *rule, uint64_t cfa, uint64_t *value)
{
	*value = cfa + (uint64_t)rule->value;
	switch (rule->kind) {
	case OP_RULE_AT_OFFSET:
		/*
		 * A slot below the stack pointer has been popped by an epilogue whose CFI does not
		 * say so. The register already has the caller's value.
		 */
		if (*value < state->stack_start)
			return op_unwind_register(state, rule->number, value);
		return op_unwind_load(state, *value, value);
	case OP_RULE_IS_OFFSET:
		return true;
	case OP_RULE_IN_REGISTER:
		return op_unwind_register(state, (uint32_t)rule->value, value);
	case OP_RULE_AT_EXPRESSION:
	case OP_RULE_IS_EXPRESSION:
		return op_unwind_evaluate(state, op_unwind_table_expression(table, rule), &cfa,
					  value) &&
		       (rule->kind == OP_RULE_IS_EXPRESSION ||
			op_unwind_load(state, *value, value));
	default:
		return false;
	}
}

/*
 * On arm64 a PLT stub pushes two registers before it enters glibc's lazy binding, whose CFI leaves
 * them out of its frame. It shows in a link register that is saved above the CFA.
 */
static uint64_t bytes_pushed_by_plt(const struct op_unwind_arch *arch, const struct op_step *step,
				    const struct op_rule *rules)
{
	if (!has_link_register(arch) || step->is_signal_frame)
		return 0;
	for (size_t i = 0; i < step->rule_count; i++) {
		if (rules[i].number == arch->link_register && rules[i].kind == OP_RULE_AT_OFFSET &&
		    rules[i].value == sizeof(uint64_t))
			return 2 * sizeof(uint64_t);
	}
	return 0;
}

static enum op_step_result step_by_rules(struct op_unwind_state *state,
					 const struct op_unwind_table *table,
					 const struct op_step *step, bool was_called)
{
	struct op_user_registers *registers = &state->registers;
	const struct op_unwind_arch *arch = registers->arch;
	const struct op_rule *rules = op_unwind_table_rules(table, step);
	uint32_t return_bit =
		step->return_register < OP_UNWIND_REGISTERS ? BIT(step->return_register) : 0;
	uint32_t known = registers->known & (arch->callee_saved | (was_called ? 0 : return_bit));
	uint64_t values[OP_UNWIND_REGISTERS];
	uint64_t old_sp = 0;
	uint64_t cfa;

	if (!find_cfa(state, table, step, &cfa))
		return OP_STEP_FAILED;
	op_unwind_register(state, arch->stack_pointer, &old_sp);

	/* All rules refer to the callee's registers, so none is changed before all have run. */
	for (size_t i = 0; i < step->rule_count; i++) {
		values[i] = 0;
		known &= ~BIT(rules[i].number);
		if (apply_rule(state, table, &rules[i], cfa, &values[i]))
			known |= BIT(rules[i].number);
	}
	registers->known = known;
	op_user_registers_set(registers, arch->stack_pointer, cfa);
	for (size_t i = 0; i < step->rule_count; i++) {
		if (known & BIT(rules[i].number))
			registers->values[rules[i].number] = values[i];
	}
	*stack_pointer(state) += bytes_pushed_by_plt(arch, step, rules);
	if (!op_unwind_register(state, step->return_register, &registers->pc))
		return OP_STEP_FAILED;
	registers->known &= ~return_bit;
	registers->pc &= arch->address_mask;

	/*
	 * A function that has made a call has a frame, so the stack pointer must rise. Requiring
	 * that keeps bad CFI from making the walk loop.
	 */
	if (*stack_pointer(state) < old_sp + was_called)
		return OP_STEP_FAILED;
	return step->is_signal_frame ? OP_STEPPED_TO_INTERRUPTED : OP_STEPPED_TO_CALLER;
}

/* A frame pointer points at a frame record: the caller's frame pointer, then the return address. */
static enum op_step_result step_by_frame_pointer(struct op_unwind_state *state)
{
	struct op_user_registers *registers = &state->registers;
	const struct op_unwind_arch *arch = registers->arch;
	uint64_t record;
	uint64_t next_record;

	if (!op_unwind_register(state, arch->frame_pointer, &record) || record % sizeof(record) ||
	    record < *stack_pointer(state) || !op_unwind_load(state, record, &next_record) ||
	    !op_unwind_load(state, record + sizeof(record), &registers->pc))
		return OP_STEP_FAILED;

	/* With a link register the record can be anywhere in the frame, so this is only a bound. */
	*stack_pointer(state) = record + 2 * sizeof(record);
	registers->known = has_link_register(arch) ? 0 : BIT(arch->stack_pointer);
	registers->pc &= arch->address_mask;
	op_user_registers_set(registers, arch->frame_pointer, next_record);
	return OP_STEPPED_TO_CALLER;
}

/* The return address is still where the call put it. */
static enum op_step_result step_without_frame(struct op_unwind_state *state)
{
	struct op_user_registers *registers = &state->registers;

	if (has_link_register(registers->arch)) {
		if (!op_unwind_register(state, registers->arch->link_register, &registers->pc))
			return OP_STEP_FAILED;
		registers->pc &= registers->arch->address_mask;
		return OP_STEPPED_TO_CALLER;
	}
	if (!op_unwind_load(state, *stack_pointer(state), &registers->pc))
		return OP_STEP_FAILED;
	*stack_pointer(state) += sizeof(registers->pc);
	return OP_STEPPED_TO_CALLER;
}

/* A function has set up a frame if the latest frame record holds its own return address. */
static bool is_frameless(struct op_unwind_state *state)
{
	const struct op_unwind_arch *arch = state->registers.arch;
	uint64_t record;
	uint64_t saved;
	uint64_t link;

	if (!op_unwind_register(state, arch->link_register, &link))
		return false;
	return !op_unwind_register(state, arch->frame_pointer, &record) ||
	       !op_unwind_load(state, record + sizeof(record), &saved) ||
	       ((saved ^ link) & arch->address_mask);
}

static enum op_step_result step_out_of_signal(struct op_unwind_state *state)
{
	struct op_user_registers *registers = &state->registers;
	uint64_t saved;

	if (!registers->arch->signal_registers_offset ||
	    !op_unwind_register(state, registers->arch->stack_pointer, &saved))
		return OP_STEP_FAILED;
	saved += registers->arch->signal_registers_offset;
	for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++, saved += sizeof(saved)) {
		if (!op_unwind_load(state, saved, &registers->values[number]))
			return OP_STEP_FAILED;
	}
	registers->known = UINT32_MAX;
	return op_unwind_load(state, saved, &registers->pc) ? OP_STEPPED_TO_INTERRUPTED :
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
		return was_called ? OP_STEP_FAILED : step_without_frame(state);
	case OP_STEP_MAYBE_FRAMELESS:
		return !was_called && is_frameless(state) ? step_without_frame(state) :
							    step_by_frame_pointer(state);
	case OP_STEP_SIGNAL_RETURN:
		return step_out_of_signal(state);
	case OP_STEP_UNDESCRIBED:
	case OP_STEP_NEAR_ENTRY:
		return step_by_frame_pointer(state);
	default:
		return OP_STEP_FAILED;
	}
}
