#include "libop/unwind/rules/go.h"

#include "libutil/text.h"

enum role {
	ORDINARY,
	ROOT,
	INJECTED,
	SWITCHES_STACKS,

	/* The function leaves its goroutine, so its callees are the scheduler's own work. */
	ENTERS_SCHEDULER,
	ENTERS_GOROUTINE,

	/* A goroutine that has gone to the system stack seems to have called it. */
	PLACEHOLDER,
};

/* Go 1.16 has no flags that say which functions are roots, or switch stacks. */
static const struct {
	const char *name;
	enum role role;
} special_functions[] = {
	{ "goexit", ROOT },
	{ "mstart", ROOT },
	{ "rt0_go", ROOT },
	{ "sigtramp", ROOT },
	{ "asyncPreempt", INJECTED },
	{ "sigpanic", INJECTED },
	{ "sigpanic0", INJECTED },
	{ "systemstack", SWITCHES_STACKS },
	{ "asmcgocall", SWITCHES_STACKS },
	{ "cgocallback", SWITCHES_STACKS },
	{ "nanotime1", SWITCHES_STACKS },
	{ "walltime", SWITCHES_STACKS },
	{ "walltime1", SWITCHES_STACKS },
	{ "mcall", ENTERS_SCHEDULER },
	{ "morestack", ENTERS_SCHEDULER },
	{ "clone", ENTERS_SCHEDULER },
	{ "gogo", ENTERS_GOROUTINE },
	{ "systemstack_switch", PLACEHOLDER },
};

static enum role role_of(const struct op_go_function *function)
{
	/* One of the two parts of gogo is local to its assembly file, and has no package. */
	const char *name = op_after_prefix(function->name, "runtime.") ?: function->name;

	for (size_t i = 0; i < OP_COUNT_OF(special_functions); i++) {
		if (strcmp(name, special_functions[i].name) == 0)
			return special_functions[i].role;
	}
	if (function->is_top_frame)
		return ROOT;
	return function->writes_stack_pointer ? SWITCHES_STACKS : ORDINARY;
}

/*
 * With a link register, a frame has the return address at its bottom. The 64-bit architectures
 * save the frame pointer right below the return address, which on arm64 is outside the frame.
 */
static void describe_frame(const struct op_unwind_arch *arch, int32_t size, bool was_called,
			   struct op_unwind_row *row)
{
	struct op_step *step = &row->step;
	int32_t word = arch->word_size;

	op_row_at_entry(arch, row);
	step->cfa.value += size;
	if (!size)
		return;
	if (op_has_link_register(arch))
		step->return_address = op_rule_at(OP_CFA, -size);
	if (word != sizeof(uint64_t))
		return;
	step->keeps_frame_record = true;
	row->registers[arch->frame_pointer] = op_rule_at(OP_CFA, step->return_address.value - word);

	/* In the innermost frame that slot is below the stack copy, but Go always saves this. */
	if (op_has_link_register(arch) && !was_called)
		row->registers[arch->frame_pointer] = op_rule_is(OP_CFA, -word);
}

/* Where the call's return address goes to the link register, its old value is pushed first. */
static void describe_injected_call(const struct op_unwind_arch *arch, struct op_unwind_row *row)
{
	int32_t stack_alignment = arch == &op_unwind_arch_arm64 ? 16 : arch->word_size;

	row->step.kind = OP_FRAME_INJECTED;
	if (!op_has_link_register(arch))
		return;
	row->registers[arch->link_register] = op_rule_at(OP_CFA, 0);
	row->registers[arch->stack_pointer] = op_rule_is(OP_CFA, stack_alignment);
}

static void apply_role(const struct op_unwind_arch *arch, enum role role, bool was_called,
		       struct op_unwind_row *row)
{
	if (role == ROOT || (role == ENTERS_SCHEDULER && was_called))
		*row = (struct op_unwind_row){ .step.kind = OP_FRAME_ROOT };
	else if (role == INJECTED)
		describe_injected_call(arch, row);
	else if (role == SWITCHES_STACKS)
		row->step.kind = OP_FRAME_SWITCHING;
	else if (role == ENTERS_SCHEDULER || role == ENTERS_GOROUTINE)
		row->step.kind = OP_FRAME_LEAVING;
	else if (role == PLACEHOLDER)
		row->step.kind = OP_FRAME_PLACEHOLDER;
}

bool op_go_find_row(const struct op_unwind_arch *arch, const struct op_go_table *table,
		    uint64_t address, bool was_called, struct op_unwind_row *row)
{
	struct op_go_function function;
	uint32_t size;

	/*
	 * A Go function never ends with a call, so a return address is in the caller. The runtime
	 * makes up some that are a function's entry, for which the byte before would be wrong.
	 */
	if (!op_go_find_function(table, address, &function) ||
	    !op_go_frame_size(table, &function, address - (was_called && address > function.entry),
			      &size) ||
	    size > INT32_MAX / 2)
		return false;
	describe_frame(arch, (int32_t)size, was_called, row);
	apply_role(arch, role_of(&function), was_called, row);
	return true;
}

/* The closures of a function follow it in the table, and are called NAME.func1 and so on. */
uint64_t op_go_find_enclosing(const struct op_go_table *table, uint64_t address)
{
	enum { MOST_CLOSURES = 16 };
	struct op_go_function closure;
	struct op_go_function function;

	if (!op_go_find_function(table, address, &closure))
		return 0;
	for (uint32_t back = 1; back <= OP_MIN(closure.index, (uint32_t)MOST_CLOSURES); back++) {
		if (!op_go_function_at(table, closure.index - back, &function))
			break;

		const char *suffix = op_after_prefix(closure.name, function.name);

		if (suffix && op_after_prefix(suffix, ".func"))
			return function.entry;
	}
	return 0;
}
