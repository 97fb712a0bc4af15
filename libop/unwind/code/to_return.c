/* Here the simulation starts at the frame's own address, so origins are its registers. */
#include "libop/unwind/code/frames.h"
#include "libop/unwind/code/simulation.h"

enum { MOST_EXITS_TRIED = 4 };

static const struct op_rule undefined = { .kind = OP_RULE_UNDEFINED };

static bool is_from_register(struct op_value value)
{
	return value.origin < OP_UNWIND_REGISTERS;
}

static struct op_rule rule_for(const struct op_simulation *simulation, struct op_value value,
			       struct op_value cfa)
{
	struct op_value source = op_simulation_source(simulation, value.origin);

	if (is_from_register(value))
		return op_rule_is(value.origin, value.offset);
	if (value.offset)
		return undefined;
	if (source.origin == cfa.origin)
		return op_rule_at(OP_CFA, op_value_distance(cfa, source));
	return is_from_register(source) ? op_rule_at(source.origin, source.offset) : undefined;
}

/* A frame that has realigned the stack may keep the old stack pointer on it. */
static bool describe_cfa(const struct op_simulation *simulation, struct op_value cfa,
			 struct op_step *step)
{
	struct op_value source = op_simulation_source(simulation, cfa.origin);

	if (is_from_register(cfa)) {
		step->cfa = op_rule_is(cfa.origin, cfa.offset);
		return true;
	}
	step->cfa = op_rule_at(source.origin, source.offset);
	step->cfa_addend = cfa.offset;
	return is_from_register(source);
}

/* If nothing was on the stack at a call, the path has run off its function into the next one. */
static bool has_passed_call_that_never_returns(const struct op_simulation *simulation,
					       struct op_value cfa)
{
	const struct op_unwind_arch *arch = simulation->arch;
	struct op_value at_call = simulation->stack_pointer_at_call;
	int32_t pushed_by_call = op_has_link_register(arch) ? 0 : arch->word_size;

	return simulation->has_called && at_call.origin == cfa.origin &&
	       op_value_distance(at_call, cfa) <= pushed_by_call;
}

/* Only a link register, or a copy of it, holds a return address that is not on the stack. */
static bool is_return_address(const struct op_unwind_arch *arch, const struct op_step *step)
{
	const struct op_rule *rule = &step->return_address;

	if (rule->kind == OP_RULE_IS_OFFSET)
		return !rule->value && rule->base != arch->stack_pointer;
	return rule->kind == OP_RULE_AT_OFFSET;
}

/*
 * We can tell that the frame pointer points at the frame record only if the epilogue relies on
 * that.
 */
static bool uses_frame_record(const struct op_unwind_arch *arch, const struct op_unwind_row *row)
{
	const struct op_step *step = &row->step;

	if (!op_row_saves_frame_record(arch, row))
		return false;
	return op_has_link_register(arch) ||
	       (step->cfa.kind == OP_RULE_IS_OFFSET && step->cfa.base == arch->frame_pointer &&
		step->cfa.value == 2 * arch->word_size);
}

/*
 * V8's builtins pop a varying number of arguments as they return. If the return address is from
 * their frame record, the CFA is taken to be right above that.
 */
static struct op_value find_cfa(const struct op_simulation *simulation)
{
	const struct op_unwind_arch *arch = simulation->arch;
	struct op_value top = simulation->operands[arch->stack_pointer];
	struct op_value slot =
		op_simulation_source(simulation, simulation->operands[OP_DESTINATION].origin);
	const struct op_value in_record = { arch->frame_pointer, arch->word_size };

	if (!op_has_link_register(arch) && op_values_are_equal(slot, in_record))
		return op_value_plus(slot, arch->word_size);
	return top;
}

static bool describe_return(const struct op_simulation *simulation, struct op_unwind_row *row)
{
	const struct op_unwind_arch *arch = simulation->arch;
	struct op_value cfa = find_cfa(simulation);
	struct op_step *step = &row->step;

	*row = (struct op_unwind_row){ .step.kind = OP_FRAME_ORDINARY };
	if (!describe_cfa(simulation, cfa, step) ||
	    has_passed_call_that_never_returns(simulation, cfa))
		return false;
	step->return_address = rule_for(simulation, simulation->operands[OP_DESTINATION], cfa);
	for (uint32_t number = 0; number < OP_UNWIND_REGISTERS; number++) {
		struct op_value value = simulation->operands[number];

		if (arch->callee_saved >> number & 1 &&
		    !op_values_are_equal(value, (struct op_value){ .origin = number }))
			row->registers[number] = rule_for(simulation, value, cfa);
	}
	step->trust = simulation->has_called ? OP_DOUBTFUL : OP_LIKELY;
	step->keeps_frame_record = uses_frame_record(arch, row);
	return is_return_address(arch, step);
}

/* An indirect jump may be that of a switch, unless the frame record has just been undone. */
static bool describe_tail_call(struct op_simulation *simulation, struct op_unwind_row *row)
{
	const struct op_unwind_arch *arch = simulation->arch;
	const struct op_value record = { .origin = arch->frame_pointer };
	struct op_value restored = simulation->operands[arch->frame_pointer];

	/* The frame pointer is the surer guide, because a callee may have popped its arguments. */
	if (!op_has_link_register(arch) &&
	    op_values_are_equal(op_simulation_source(simulation, restored.origin), record))
		simulation->operands[arch->stack_pointer] = op_value_plus(record, arch->word_size);
	op_simulate_return(simulation);
	return describe_return(simulation, row) && op_row_saves_frame_record(arch, row);
}

bool op_follow_to_return(struct op_text *text, uint64_t address, bool was_called,
			 struct op_unwind_row *row)
{
	auto_search struct op_search search = { .text = text };
	int returns = 0;
	int jumps = 0;

	op_search_begin(&search, address);
	while (returns < MOST_EXITS_TRIED && op_search_next(&search)) {
		bool is_return = search.instruction.flow == OP_FLOW_RETURN;

		if (!is_return && (search.instruction.flow != OP_FLOW_INDIRECT_JUMP ||
				   ++jumps > MOST_EXITS_TRIED))
			continue;

		auto_simulation struct op_simulation simulation;

		op_simulation_init(&simulation, text->arch);
		if (was_called)
			op_simulate_return_to(&simulation, text, address);
		op_simulate_path(&simulation, &search, true);
		if (is_return ? describe_return(&simulation, row) :
				describe_tail_call(&simulation, row))
			return true;
		returns += is_return;
	}
	return false;
}
