#include "libop/unwind/step.h"

#include "libop/unwind/expression.h"

#define BIT(number) (UINT32_C(1) << (number))

/*
 * With a link register, a step by frame record leaves the stack pointer unknown. But the frame
 * pointer points at where its old value is saved, and the rules say how far that is from the CFA.
 */
static bool find_cfa_by_frame_pointer(const struct op_unwind_state *state,
				      const struct op_step *step, const struct op_rule *rules,
				      uint64_t *cfa)
{
	const struct op_unwind_arch *arch = state->registers.arch;

	for (size_t i = 0; step->cfa.base == arch->stack_pointer && i < step->rule_count; i++) {
		if (rules[i].number == arch->frame_pointer && rules[i].kind == OP_RULE_AT_OFFSET &&
		    rules[i].base == OP_CFA &&
		    op_unwind_register(state, arch->frame_pointer, cfa)) {
			*cfa -= (uint64_t)rules[i].value;
			return true;
		}
	}
	return false;
}

static bool find_cfa(struct op_unwind_state *state, const struct op_unwind_table *table,
		     const struct op_step *step, uint64_t *cfa)
{
	const struct op_rule *rule = &step->cfa;

	if (rule->kind == OP_RULE_IS_EXPRESSION)
		return op_unwind_evaluate(state, op_unwind_table_expression(table, rule), NULL,
					  cfa);
	if (rule->kind != OP_RULE_IS_OFFSET && rule->kind != OP_RULE_AT_OFFSET)
		return false;
	if (!op_unwind_register(state, rule->base, cfa))
		return find_cfa_by_frame_pointer(state, step, op_unwind_table_rules(table, step),
						 cfa);
	*cfa += (uint64_t)rule->value;
	if (rule->kind == OP_RULE_AT_OFFSET && !op_unwind_load(state, *cfa, cfa))
		return false;
	*cfa = op_unwind_word(state, *cfa + (uint64_t)step->cfa_addend);
	return true;
}

/* What the rules of one step are applied to. */
struct frame {
	struct op_unwind_state *state;
	const struct op_unwind_table *table;
	uint64_t cfa;
	bool is_trampoline;
};

/*
 * Some CFI does not say when an epilogue has popped a register. Its slot is then below the stack
 * pointer, or outside the frame altogether if it was found by way of that register.
 */
static inline bool is_popped(const struct frame *frame, const struct op_rule *rule, uint64_t slot)
{
	return slot < frame->state->stack_start ||
	       (rule->kind == OP_RULE_AT_EXPRESSION && !frame->is_trampoline && slot >= frame->cfa);
}

/* number is that of the register which the rule is for. */
static inline bool apply_rule(const struct frame *frame, const struct op_rule *rule,
			      unsigned number, uint64_t *value)
{
	struct op_unwind_state *state = frame->state;

	*value = frame->cfa;
	switch (rule->kind) {
	case OP_RULE_AT_OFFSET:
	case OP_RULE_IS_OFFSET:
		if (rule->base != OP_CFA && !op_unwind_register(state, rule->base, value))
			return false;
		*value = op_unwind_word(state, *value + (uint64_t)rule->value);
		break;
	case OP_RULE_AT_EXPRESSION:
	case OP_RULE_IS_EXPRESSION:
		if (!op_unwind_evaluate(state, op_unwind_table_expression(frame->table, rule),
					&frame->cfa, value))
			return false;
		break;
	default:
		return false;
	}
	if (rule->kind == OP_RULE_IS_OFFSET || rule->kind == OP_RULE_IS_EXPRESSION)
		return true;
	return is_popped(frame, rule, *value) ? op_unwind_register(state, number, value) :
						op_unwind_load(state, *value, value);
}

/*
 * The stack pointer must rise past a frame that has made a call. This keeps bad rules from looping.
 */
static bool has_risen(const struct op_unwind_state *state, const struct op_step *step,
		      uint64_t old_stack_pointer, bool was_called)
{
	/* A signal handler may have a stack of its own. */
	if (step->kind == OP_FRAME_TRAMPOLINE)
		return op_unwind_stack_pointer(state) != old_stack_pointer;
	return op_unwind_stack_pointer(state) >=
	       old_stack_pointer + (was_called && step->kind != OP_FRAME_PLACEHOLDER);
}

/* 0 unless the rule loads from the copy, at an offset from the CFA. */
static inline uint64_t slot_of(const struct op_unwind_state *state, const struct op_rule *rule,
			       uint64_t cfa)
{
	uint64_t slot = op_unwind_word(state, cfa + (uint64_t)rule->value);

	return rule->kind == OP_RULE_AT_OFFSET && rule->base == OP_CFA &&
			       slot >= state->stack_start ?
		       slot :
		       0;
}

static inline void note_slots(struct op_unwind_state *state, const struct op_step *step,
			      const struct op_rule *rules, uint64_t cfa)
{
	const struct op_unwind_arch *arch = state->registers.arch;
	bool is_simple =
		step->kind == OP_FRAME_ORDINARY && step->cfa.kind == OP_RULE_IS_OFFSET &&
		(step->cfa.base == arch->stack_pointer || step->cfa.base == arch->frame_pointer);

	state->slots_read.frame_pointer = 0;
	for (size_t i = 0; i < step->rule_count; i++) {
		if (rules[i].number == arch->frame_pointer) {
			state->slots_read.frame_pointer = slot_of(state, &rules[i], cfa);
			is_simple &= state->slots_read.frame_pointer != 0;
		}
		is_simple &= rules[i].number != arch->stack_pointer;
	}
	state->slots_read.return_address =
		is_simple ? slot_of(state, &step->return_address, cfa) : 0;
}

/* Call once the caller's other registers are in place. restored has a bit for each of them. */
static inline void finish_step(struct op_unwind_state *state, const struct op_step *step,
			       uint32_t restored, uint64_t pc)
{
	struct op_user_registers *registers = &state->registers;
	const struct op_unwind_arch *arch = registers->arch;

	if (op_has_link_register(arch))
		registers->known &= ~BIT(arch->link_register);
	restored |= BIT(arch->stack_pointer);
	registers->known |= restored;
	registers->pc = pc & state->address_mask;

	/*
	 * Hand-written code may rely on a callee to keep any register. So keep them all, but mark
	 * as doubted those that the ABI does not preserve.
	 */
	state->doubted = (state->doubted | ~arch->callee_saved) & ~restored;
	if (step->trust != OP_EXACT)
		state->doubted = UINT32_MAX;
}

/*
 * The fast path. Returns false, and changes nothing, unless all that the step reads is in the copy.
 */
static inline bool try_plain_step(struct op_unwind_state *state, const struct op_step *step,
				  const struct op_rule *rules)
{
	uint64_t *values = state->registers.values;
	uint32_t restored = 0;
	uint64_t cfa;
	uint64_t pc;

	if (!step->plain_size || !op_unwind_register(state, step->cfa.base, &cfa))
		return false;
	cfa += (uint64_t)step->cfa.value;

	uint64_t offset = cfa - state->stack_start;

	if (offset < step->plain_size || offset > state->stack_size ||
	    cfa <= op_unwind_stack_pointer(state))
		return false;

	const uint8_t *top = state->stack + offset;

	for (size_t i = 0; i < step->rule_count; i++) {
		memcpy(&values[rules[i].number], top + rules[i].value, sizeof(*values));
		restored |= BIT(rules[i].number);
	}
	memcpy(&pc, top + step->return_address.value, sizeof(pc));
	values[state->registers.arch->stack_pointer] = cfa;
	note_slots(state, step, rules, cfa);
	finish_step(state, step, restored, pc);
	return true;
}

static __attribute__((noinline)) bool take_any_step(struct op_unwind_state *state,
						    const struct op_unwind_table *table,
						    const struct op_step *step, bool was_called)
{
	struct op_user_registers *registers = &state->registers;
	const struct op_unwind_arch *arch = registers->arch;
	const struct op_rule *rules = op_unwind_table_rules(table, step);
	uint64_t old_stack_pointer = 0;
	uint64_t values[OP_UNWIND_REGISTERS];
	uint32_t restored = 0;
	struct frame frame = { state, table, .is_trampoline = step->kind == OP_FRAME_TRAMPOLINE };
	uint64_t pc;

	op_unwind_register(state, arch->stack_pointer, &old_stack_pointer);
	if (!find_cfa(state, table, step, &frame.cfa) ||
	    !apply_rule(&frame, &step->return_address, arch->link_register, &pc))
		return false;

	/* All rules refer to the callee's registers, so none is changed before all have run. */
	for (size_t i = 0; i < step->rule_count; i++) {
		if (apply_rule(&frame, &rules[i], rules[i].number, &values[i]))
			restored |= BIT(rules[i].number);
	}
	registers->values[arch->stack_pointer] = frame.cfa;
	for (size_t i = 0; i < step->rule_count; i++) {
		registers->known &= ~BIT(rules[i].number);
		if (restored & BIT(rules[i].number))
			registers->values[rules[i].number] = values[i];
	}
	note_slots(state, step, rules, frame.cfa);
	finish_step(state, step, restored, pc);
	return has_risen(state, step, old_stack_pointer, was_called);
}

bool op_unwind_by_rules(struct op_unwind_state *state, const struct op_unwind_table *table,
			const struct op_step *step, bool was_called)
{
	op_unwind_prefetch(state);
	return try_plain_step(state, step, op_unwind_table_rules(table, step)) ||
	       take_any_step(state, table, step, was_called);
}

bool op_unwind_read_frame_record(struct op_unwind_state *state, struct op_frame_record *record)
{
	const struct op_unwind_arch *arch = state->registers.arch;
	uint64_t at;

	if (!arch->has_frame_records || !op_unwind_register(state, arch->frame_pointer, &at) ||
	    at & (arch->word_size - 1) || at < op_unwind_stack_pointer(state) ||
	    at < state->stack_start || !op_unwind_load(state, at, &record->frame_pointer) ||
	    !op_unwind_load(state, at + arch->word_size, &record->return_address))
		return false;
	record->return_address &= state->address_mask;
	return true;
}

bool op_unwind_by_frame_record(struct op_unwind_state *state)
{
	struct op_user_registers *registers = &state->registers;
	const struct op_unwind_arch *arch = registers->arch;
	struct op_frame_record record;

	op_unwind_prefetch(state);
	if (!op_unwind_read_frame_record(state, &record))
		return false;

	uint64_t at = op_unwind_frame_pointer(state);

	/* With a link register the record can be anywhere in the frame, so this is only a bound. */
	registers->values[arch->stack_pointer] = at + 2 * (uint64_t)arch->word_size;
	state->slots_read = (struct op_slots_read){ at + arch->word_size, at };
	registers->known = op_has_link_register(arch) ? 0 : BIT(arch->stack_pointer);
	registers->pc = record.return_address;
	op_user_registers_set(registers, arch->frame_pointer, record.frame_pointer);
	state->doubted = UINT32_MAX;
	return true;
}
