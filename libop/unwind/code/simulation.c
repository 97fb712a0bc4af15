#include "libop/unwind/code/simulation.h"

/* Its number is the same on all architectures. */
enum { CLONE3 = 435 };

/* In instructions. A callee whose return is further away is taken to pop no arguments. */
enum { FURTHEST_RETURN = 256 };

static const struct op_value nowhere = { .origin = OP_UNKNOWN };

void op_simulation_init(struct op_simulation *simulation, const struct op_unwind_arch *arch)
{
	*simulation = (struct op_simulation){ .arch = arch };
	for (uint32_t operand = 0; operand < OP_OPERANDS; operand++)
		simulation->operands[operand].origin = operand;
}

void op_simulation_deinit(struct op_simulation *simulation)
{
	op_table_deinit(&simulation->memory);
	op_vector_deinit(&simulation->sources);
}

struct op_value op_simulation_source(const struct op_simulation *simulation, uint32_t origin)
{
	return origin < OP_OPERANDS ? nowhere : simulation->sources.items[origin - OP_OPERANDS];
}

static struct op_value new_origin(struct op_simulation *simulation, struct op_value source)
{
	uint32_t origin = OP_OPERANDS + (uint32_t)simulation->sources.count;

	op_vector_push(&simulation->sources, source);
	return (struct op_value){ .origin = origin };
}

static struct op_value load(struct op_simulation *simulation, struct op_value address)
{
	const struct op_stored_value *stored = op_table_find(&simulation->memory, &address);

	return stored ? stored->value : new_origin(simulation, address);
}

static struct op_value add(const struct op_simulation *simulation, const struct op_effect *effect)
{
	struct op_value base = simulation->operands[effect->base];
	struct op_value index = simulation->operands[effect->index];

	if (index.origin == OP_ZERO)
		return op_value_plus(base, (int64_t)index.offset * effect->offset);
	if (base.origin == OP_ZERO && effect->offset == 1)
		return op_value_plus(index, base.offset);
	return nowhere;
}

static void apply(struct op_simulation *simulation, const struct op_effect *effect)
{
	struct op_value *operand = &simulation->operands[effect->operand];
	struct op_value value = op_value_plus(simulation->operands[effect->base], effect->offset);

	if (effect->kind == OP_EFFECT_STORE) {
		if (value.origin != OP_UNKNOWN)
			op_table_get(&simulation->memory, &value)->value = *operand;
		return;
	}
	if (effect->kind == OP_EFFECT_LOAD)
		value = load(simulation, value);
	else if (effect->kind == OP_EFFECT_ADD)
		value = add(simulation, effect);
	*operand = value.origin == OP_UNKNOWN ? new_origin(simulation, nowhere) : value;
}

static void begin_call(struct op_simulation *simulation)
{
	const struct op_unwind_arch *arch = simulation->arch;

	simulation->has_called = true;
	simulation->stack_pointer_at_call = simulation->operands[arch->stack_pointer];
	if (op_has_link_register(arch))
		simulation->operands[arch->link_register] = new_origin(simulation, nowhere);
}

/* On i386, a function that returns a structure pops the pointer to it, and some pop more. */
static void pop_arguments(struct op_simulation *simulation, struct op_text *text,
			  const struct op_decoded_instruction *call)
{
	struct op_value *top = &simulation->operands[text->arch->stack_pointer];
	auto_search struct op_search callee = { .text = text };

	if (text->arch != &op_unwind_arch_i386 || call->flow != OP_FLOW_CALL)
		return;
	op_search_begin(&callee, call->target);
	for (int looked = 0; looked < FURTHEST_RETURN && op_search_next(&callee); looked++) {
		if (callee.instruction.flow == OP_FLOW_RETURN) {
			*top = op_value_plus(*top, callee.instruction.popped_arguments);
			return;
		}
	}
}

void op_simulate_return_to(struct op_simulation *simulation, struct op_text *text, uint64_t address)
{
	enum { X86_CALL_SIZE = 5 };
	struct op_decoded_instruction call;

	begin_call(simulation);
	if (text->arch == &op_unwind_arch_i386 &&
	    op_text_decode(text, address - X86_CALL_SIZE, &call))
		pop_arguments(simulation, text, &call);
}

void op_simulate_return(struct op_simulation *simulation)
{
	const struct op_unwind_arch *arch = simulation->arch;
	struct op_value *top = &simulation->operands[arch->stack_pointer];

	if (op_has_link_register(arch)) {
		simulation->operands[OP_DESTINATION] = simulation->operands[arch->link_register];
		return;
	}
	simulation->operands[OP_DESTINATION] = load(simulation, *top);
	*top = op_value_plus(*top, arch->word_size);
}

/* Without a new stack, clone is a fork. */
static bool starts_thread(const struct op_simulation *simulation)
{
	const struct op_unwind_arch *arch = simulation->arch;
	struct op_value number = simulation->operands[arch->clone.number_register];
	struct op_value stack = simulation->operands[arch->clone.stack_register];

	return number.origin == OP_ZERO &&
	       (number.offset == CLONE3 ||
		(number.offset == arch->clone.number && stack.origin != OP_ZERO));
}

void op_simulate_path(struct op_simulation *simulation, const struct op_search *search,
		      bool includes_last)
{
	auto_vector struct op_addresses path = { 0 };
	struct op_decoded_instruction instruction;

	op_search_trace_back(search, &path);
	for (size_t left = path.count; left > !includes_last; left--) {
		op_text_decode(search->text, path.items[left - 1], &instruction);
		for (size_t i = 0; i < instruction.effect_count; i++)
			apply(simulation, &instruction.effects[i]);
		if (op_is_call(&instruction))
			begin_call(simulation);
		if (left > 1)
			pop_arguments(simulation, search->text, &instruction);
		if (instruction.flow == OP_FLOW_SYSTEM_CALL)
			simulation->has_started_thread |= starts_thread(simulation);
	}
}
