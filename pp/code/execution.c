#include "pp/code/execution.h"

#include "pp/code/main_binary.h"

/* A block's samples are shared among its instructions, and this keeps the fractions. */
enum { RUNS_FOR_A_SAMPLE = 100 };

int op_execution_init(struct op_execution *execution, const struct op_profile *profile,
		      const struct op_query *query, struct op_error *err)
{
	const struct op_found_file *code = &execution->files.code;
	GElf_Ehdr header;

	*execution = (struct op_execution){ .profile = profile, .finder.query = query };
	if (op_find_main_binary(profile, &execution->image, err) < 0)
		return -1;
	op_image_files_open(&execution->files, profile, &execution->finder, execution->image);

	auto_elf Elf *elf = code->path ? op_elf_open(code->fd, err) : NULL;

	if (!elf || !gelf_getehdr(elf, &header))
		return op_fail(err,
			       "the code of %s is needed; give a copy of this build with "
			       "--image-path",
			       op_execution_label(execution));
	execution->arch = op_unwind_arch_find(header.e_machine);
	if (!execution->arch || execution->arch->thumb_bit)
		return op_fail(err,
			       "this format is written only for x86 and arm64, and %s is neither",
			       op_execution_label(execution));
	return 0;
}

void op_execution_deinit(struct op_execution *execution)
{
	op_each (function, &execution->functions)
		op_vector_deinit(&function->instructions);
	op_vector_deinit(&execution->functions);
	op_table_deinit(&execution->branches);
	op_image_files_deinit(&execution->files);
	op_finder_deinit(&execution->finder);
}

static struct op_counted_instruction *instruction_in(const struct op_counted_function *function,
						     uint64_t address)
{
	size_t count = op_vector_count_up_to(&function->instructions, address, address);

	if (!count || function->instructions.items[count - 1].address != address)
		return NULL;
	return &function->instructions.items[count - 1];
}

struct op_counted_function *op_execution_function(const struct op_execution *execution,
						  uint64_t address)
{
	size_t count = op_vector_count_up_to(&execution->functions, key, address);

	if (!count || address >= execution->functions.items[count - 1].end)
		return NULL;
	return &execution->functions.items[count - 1];
}

struct op_counted_instruction *op_execution_instruction(const struct op_execution *execution,
							uint64_t address)
{
	const struct op_counted_function *function = op_execution_function(execution, address);

	return function ? instruction_in(function, address) : NULL;
}

static bool ends_block(enum op_flow flow)
{
	return flow != OP_FLOW_NEXT && flow != OP_FLOW_CALL && flow != OP_FLOW_INDIRECT_CALL &&
	       flow != OP_FLOW_SYSTEM_CALL;
}

static void add_function(struct op_execution *execution, const struct op_symbol_range *range)
{
	struct op_counted_function *function = op_vector_add(&execution->functions);
	auto_buffer struct op_buffer code = { 0 };
	auto_vector OP_VECTOR(uint64_t) targets = { 0 };
	bool starts_block = true;

	function->key = function->end = range->start;
	function->name = op_symtab_name(&execution->files.symtab, range);
	free(op_image_files_read(&execution->files, range->start, range->end - range->start,
				 &code));
	for (size_t at = 0; at < code.count; at = (size_t)(function->end - range->start)) {
		struct op_decoded_instruction decoded = { 0 };

		if (!execution->arch->decode(op_cursor_over(code.items + at, code.count - at),
					     function->end, &decoded))
			break;
		op_vector_push(&function->instructions,
			       ((struct op_counted_instruction){ .address = function->end,
								 .flow = decoded.flow,
								 .starts_block = starts_block }));
		if (op_jumps_to_target(&decoded))
			op_vector_push(&targets, decoded.target);
		starts_block = ends_block(decoded.flow);
		function->end = decoded.next;
	}
	op_each (target, &targets) {
		struct op_counted_instruction *instruction = instruction_in(function, *target);

		if (instruction)
			instruction->starts_block = true;
	}
}

/* Returns 0 if the location is in another image. */
static uint64_t address_of(const struct op_execution *execution, uint32_t index)
{
	const struct op_location *location = &execution->profile->locations.items[index];

	return location->key.image == execution->image ? location->address : 0;
}

/* Only the functions that the profile knows of are decoded. */
static void add_functions(struct op_execution *execution)
{
	const struct op_symtab *symtab = &execution->files.symtab;
	auto_free bool *has_run = op_alloc(symtab->ranges.count, sizeof(*has_run));

	for (uint32_t i = 0; i < execution->profile->locations.count; i++) {
		const struct op_symbol_range *range =
			op_symtab_find(symtab, address_of(execution, i));

		if (range)
			has_run[range - symtab->ranges.items] = true;
	}
	for (size_t i = 0; i < symtab->ranges.count; i++) {
		if (has_run[i])
			add_function(execution, &symtab->ranges.items[i]);
	}
}

/* A run cannot go past a jump, a call or a return. One that does has lost a record. */
static bool add_run(struct op_execution *execution, uint64_t from, uint64_t to, uint64_t count)
{
	const struct op_counted_function *function = op_execution_function(execution, from);
	struct op_counted_instruction *first = function ? instruction_in(function, from) : NULL;
	struct op_counted_instruction *last = function ? instruction_in(function, to) : NULL;

	if (!first || !last || last < first)
		return false;
	for (const struct op_counted_instruction *passed = first; passed < last; passed++) {
		if (passed->flow != OP_FLOW_NEXT && passed->flow != OP_FLOW_BRANCH &&
		    passed->flow != OP_FLOW_SYSTEM_CALL)
			return false;
	}
	for (; first < last; first++) {
		first->runs += count;
		first->fell_through += count;
	}
	last->runs += count;
	return true;
}

static bool follows_call(const struct op_counted_function *function,
			 const struct op_counted_instruction *instruction)
{
	return instruction > function->instructions.items &&
	       (instruction[-1].flow == OP_FLOW_CALL ||
		instruction[-1].flow == OP_FLOW_INDIRECT_CALL);
}

/* A return is counted as a fall-through of its call. Interrupts and their returns are ignored. */
static void add_branch(struct op_execution *execution, const struct op_transfer *branch)
{
	const struct op_counted_instruction *from =
		op_execution_instruction(execution, address_of(execution, branch->key.from));
	uint64_t target = address_of(execution, branch->key.to);
	struct op_counted_function *function = op_execution_function(execution, target);
	struct op_counted_instruction *to = function ? instruction_in(function, target) : NULL;
	bool is_entry = to && target == function->key;

	if (from ? from->flow == OP_FLOW_RETURN : !is_entry) {
		if (to && follows_call(function, to))
			to[-1].fell_through += branch->count;
		return;
	}
	if (from && (from->flow == OP_FLOW_NEXT || from->flow == OP_FLOW_SYSTEM_CALL ||
		     from->flow == OP_FLOW_TRAP))
		return;

	const struct op_counted_branch asked = { .key = { from ? from->address : 0,
							  to ? target : 0 } };
	struct op_counted_branch *counted = op_table_get(&execution->branches, &asked.key);

	counted->count += branch->count;
	counted->mispredicted += branch->mispredicted;
	if (to)
		to->starts_block = true;
	if (is_entry &&
	    !(from && ends_block(from->flow) && instruction_in(function, from->address)))
		function->entries += branch->count;
}

static void count_from_branch_records(struct op_execution *execution)
{
	op_each (run, &execution->profile->straight_runs) {
		uint64_t from = address_of(execution, run->key.from);

		if (!from)
			continue;
		execution->evidence += run->count;
		if (!add_run(execution, from, address_of(execution, run->key.to), run->count))
			execution->misfits += run->count;
	}
	execution->has_branch_records = execution->evidence;
	if (!execution->has_branch_records)
		return;
	op_each (branch, &execution->profile->branches)
		add_branch(execution, branch);
}

/* Estimates each block's execution count as its samples divided by its number of instructions. */
static void estimate_runs(struct op_counted_function *function)
{
	struct op_counted_instruction *instructions = function->instructions.items;
	size_t first = 0;
	uint64_t samples = 0;

	for (size_t i = 0; i < function->instructions.count; i++) {
		samples += instructions[i].samples;
		if (i + 1 < function->instructions.count && !instructions[i + 1].starts_block)
			continue;

		uint64_t runs = samples * RUNS_FOR_A_SAMPLE / (i + 1 - first);

		for (; first <= i; first++)
			instructions[first].runs = samples ? OP_MAX(runs, UINT64_C(1)) : 0;
		samples = 0;
	}
	function->entries = function->instructions.count ? instructions[0].runs : 0;
}

static void count_from_samples(struct op_execution *execution)
{
	op_each (sample, &execution->profile->samples) {
		uint64_t address = address_of(execution, sample->key.location);
		struct op_counted_instruction *instruction =
			op_execution_instruction(execution, address);

		if (!address)
			continue;
		execution->evidence += sample->amount.count;
		if (instruction)
			instruction->samples += sample->amount.count;
		else
			execution->misfits += sample->amount.count;
	}
	op_each (function, &execution->functions)
		estimate_runs(function);
}

void op_execution_count(struct op_execution *execution)
{
	add_functions(execution);
	count_from_branch_records(execution);
	if (!execution->has_branch_records)
		count_from_samples(execution);
}
