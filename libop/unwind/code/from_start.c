/* Here the simulation starts at the function's entry, so origins are the caller's registers. */
#include "libop/unwind/code/frames.h"
#include "libop/unwind/code/simulation.h"

static struct op_value at_entry(unsigned number)
{
	return (struct op_value){ .origin = number };
}

/* Prefer the stack pointer, since another register may be a pointer that a loop advances. */
static unsigned register_with_origin(const struct op_simulation *simulation, uint32_t origin)
{
	const struct op_unwind_arch *arch = simulation->arch;

	if (simulation->operands[arch->stack_pointer].origin == origin)
		return arch->stack_pointer;
	if (simulation->operands[arch->frame_pointer].origin == origin)
		return arch->frame_pointer;
	for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++) {
		if (arch->callee_saved >> number & 1 &&
		    simulation->operands[number].origin == origin)
			return number;
	}
	return OP_NO_REGISTER;
}

static bool is_popped(const struct op_simulation *simulation, struct op_value address)
{
	struct op_value top = simulation->operands[simulation->arch->stack_pointer];

	return address.origin == top.origin && address.offset < top.offset;
}

/* False unless a register that can be trusted leads to the address. */
static bool describe_slot(const struct op_simulation *simulation, struct op_value address,
			  struct op_rule *rule)
{
	unsigned base = register_with_origin(simulation, address.origin);

	if (base == OP_NO_REGISTER || is_popped(simulation, address))
		return false;
	*rule = op_rule_at(base, op_value_distance(simulation->operands[base], address));
	return true;
}

static bool has_frame_record(const struct op_simulation *simulation)
{
	const struct op_unwind_arch *arch = simulation->arch;
	const struct op_stored_value *saved =
		op_table_find(&simulation->memory, &simulation->operands[arch->frame_pointer]);

	return arch->has_frame_records && saved &&
	       op_values_are_equal(saved->value, at_entry(arch->frame_pointer));
}

static bool describe_cfa_by_register(const struct op_simulation *simulation, struct op_value cfa,
				     unsigned number, struct op_step *step)
{
	if (number == OP_NO_REGISTER || simulation->operands[number].origin != cfa.origin)
		return false;
	step->cfa = op_rule_is(number, op_value_distance(simulation->operands[number], cfa));
	return true;
}

static bool describe_cfa(const struct op_simulation *simulation, struct op_value cfa,
			 struct op_step *step)
{
	const struct op_unwind_arch *arch = simulation->arch;

	/*
	 * A frame pointer is right even if the path really taken has allocated more stack than
	 * ours.
	 */
	if (step->keeps_frame_record &&
	    describe_cfa_by_register(simulation, cfa, arch->frame_pointer, step))
		return true;
	if (describe_cfa_by_register(simulation, cfa, arch->stack_pointer, step))
		return true;
	op_each (stored, &simulation->memory) {
		if (stored->value.origin == cfa.origin &&
		    describe_slot(simulation, stored->key, &step->cfa)) {
			step->cfa_addend = op_value_distance(stored->value, cfa);
			return true;
		}
	}
	if (describe_cfa_by_register(simulation, cfa, register_with_origin(simulation, cfa.origin),
				     step))
		return true;
	for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++) {
		if (describe_cfa_by_register(simulation, cfa, number, step))
			return true;
	}
	return false;
}

/* Finds the value that the register had at the function's entry. A saved copy is preferred. */
static struct op_rule rule_for(const struct op_simulation *simulation, unsigned number,
			       struct op_value cfa)
{
	struct op_rule rule = { .kind = OP_RULE_UNDEFINED };

	op_each (stored, &simulation->memory) {
		if (!op_values_are_equal(stored->value, at_entry(number)) ||
		    is_popped(simulation, stored->key))
			continue;
		if (stored->key.origin == cfa.origin)
			return op_rule_at(OP_CFA, op_value_distance(cfa, stored->key));
		if (stored->key.origin >= OP_OPERANDS &&
		    describe_slot(simulation, stored->key, &rule))
			return rule;
	}
	if (op_values_are_equal(simulation->operands[number], at_entry(number)))
		return op_rule_is(number, 0);
	for (unsigned other = 0; other < OP_UNWIND_REGISTERS; other++) {
		if (op_values_are_equal(simulation->operands[other], at_entry(number)))
			return op_rule_is(other, 0);
	}
	return rule;
}

static bool describe_frame(const struct op_simulation *simulation, struct op_unwind_row *row)
{
	const struct op_unwind_arch *arch = simulation->arch;
	struct op_step *step = &row->step;

	op_row_at_entry(arch, row);

	struct op_value cfa = { arch->stack_pointer, step->cfa.value };
	const struct op_value return_slot = at_entry(arch->stack_pointer);

	step->trust = OP_LIKELY;
	step->keeps_frame_record = has_frame_record(simulation);
	for (unsigned number = 0; number < OP_UNWIND_REGISTERS; number++) {
		if (!(arch->callee_saved >> number & 1))
			continue;

		struct op_rule rule = rule_for(simulation, number, cfa);

		if (rule.kind != OP_RULE_IS_OFFSET || rule.base != number)
			row->registers[number] = rule;
	}

	/* A retpoline overwrites its return address with the target of its jump. */
	if (op_has_link_register(arch))
		step->return_address = rule_for(simulation, arch->link_register, cfa);
	else if (op_table_find(&simulation->memory, &return_slot))
		return false;
	return step->return_address.kind != OP_RULE_UNDEFINED &&
	       describe_cfa(simulation, cfa, step);
}

static bool has_arrived(const struct op_search *search, uint64_t address, bool was_called)
{
	const struct op_unwind_arch *arch = search->text->arch;
	uint64_t here = was_called ? search->instruction.next : search->address;

	return op_plain_address(arch, here) == op_plain_address(arch, address) &&
	       (!was_called || op_is_call(&search->instruction));
}

bool op_follow_from_start(struct op_text *text, struct op_way_in way, uint64_t address,
			  bool was_called, struct op_unwind_row *row)
{
	auto_search struct op_search search = { .text = text, .bridge = way.bridge };
	auto_simulation struct op_simulation simulation;

	op_simulation_init(&simulation, text->arch);
	op_search_begin(&search, way.start);
	do {
		if (!op_search_next(&search))
			return false;
	} while (!has_arrived(&search, address, was_called));
	op_simulate_path(&simulation, &search, was_called);

	/* In a C library, the parent returns from clone at once, and only the new thread calls. */
	if (simulation.has_started_thread && was_called) {
		*row = (struct op_unwind_row){ .step.kind = OP_FRAME_ROOT };
		return true;
	}
	return describe_frame(&simulation, row);
}
