/*
 * The "fdata" format that llvm-bolt reads. A line has a branch's two ends, its mispredictions and
 * its count. Without branch records it has one place and its samples.
 */
#include <inttypes.h>

#include "pp/view/optimizers/common.h"

struct elf_symbol {
	uint64_t address;
	const char *name;
	bool is_local;
	bool is_function;
	unsigned number; /* BOLT numbers the local symbols of one name by their addresses, from 1 */
};

struct bolt_profile {
	struct op_execution execution;
	Elf *elf;
	OP_VECTOR(struct elf_symbol) symbols; /* by address */
};

static void bolt_profile_deinit(struct bolt_profile *self)
{
	op_vector_deinit(&self->symbols);
	elf_end(self->elf);
	op_execution_deinit(&self->execution);
}

static void read_symbols(struct bolt_profile *self, const struct op_found_file *file)
{
	struct op_error ignored;
	GElf_Shdr header;
	GElf_Sym symbol;

	elf_end(self->elf);
	self->elf = file->path ? op_elf_open(file->fd, &ignored) : NULL;

	Elf_Scn *table = self->elf ? op_elf_section_of_type(self->elf, SHT_SYMTAB, &header) : NULL;
	Elf_Data *data = table ? op_elf_section_data(table) : NULL;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(self->elf, header.sh_link, symbol.st_name);
		int type = GELF_ST_TYPE(symbol.st_info);

		if (name && *name && !strchr(name, '\n') && symbol.st_value && type != STT_TLS &&
		    symbol.st_shndx != SHN_UNDEF)
			op_vector_push(&self->symbols,
				       ((struct elf_symbol){
					       symbol.st_value, name,
					       GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
					       type == STT_FUNC || type == STT_GNU_IFUNC, 0 }));
	}
}

/* At one address the best name sorts last: a function's, and then a global one. */
static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left;
	const struct elf_symbol *b = right;

	if (a->address != b->address)
		return OP_COMPARE(a->address, b->address);
	if (a->is_function != b->is_function)
		return OP_COMPARE(a->is_function, b->is_function);
	return OP_COMPARE(b->is_local, a->is_local) ?: strcmp(a->name, b->name);
}

static void number_symbols(struct bolt_profile *self)
{
	struct op_string_pool names = { 0 };
	auto_free unsigned *counts = op_alloc(self->symbols.count + 1, sizeof(*counts));

	op_vector_sort(&self->symbols, compare_symbols);
	op_each (symbol, &self->symbols) {
		if (symbol->is_local)
			symbol->number = ++counts[op_string_pool_add(&names, symbol->name)];
	}
	op_string_pool_deinit(&names);
}

/* Returns the symbol of the function that holds the address, or NULL. PLT stubs have none. */
static const struct elf_symbol *symbol_at(const struct bolt_profile *self, uint64_t address)
{
	const struct op_counted_function *function =
		op_execution_function(&self->execution, address);
	size_t count = function ? op_vector_count_up_to(&self->symbols, address, function->key) : 0;

	if (!count || self->symbols.items[count - 1].address != function->key)
		return NULL;
	return &self->symbols.items[count - 1];
}

static void print_place(const struct bolt_profile *self, uint64_t address, FILE *out)
{
	const struct elf_symbol *symbol = symbol_at(self, address);

	if (!symbol) {
		fputs("0 [unknown] 0 ", out);
		return;
	}
	fputs("1 ", out);
	for (const char *at = symbol->name; *at; at++)
		fprintf(out, "%s%c", *at == ' ' || *at == '\\' ? "\\" : "", *at);
	if (symbol->number)
		fprintf(out, "/%u", symbol->number);
	fprintf(out, " %" PRIx64 " ", address - symbol->address);
}

static void print_branch(const struct bolt_profile *self, const struct op_counted_branch *branch,
			 FILE *out)
{
	if (!symbol_at(self, branch->key.from) && !symbol_at(self, branch->key.to))
		return;
	print_place(self, branch->key.from, out);
	print_place(self, branch->key.to, out);
	fprintf(out, "%" PRIu64 " %" PRIu64 "\n", branch->mispredicted, branch->count);
}

/* Where one block falls through to the next, BOLT wants that as a branch too. */
static void print_fall_throughs(const struct bolt_profile *self,
				const struct op_counted_function *function, FILE *out)
{
	for (size_t i = 1; i < function->instructions.count; i++) {
		const struct op_counted_instruction *next = &function->instructions.items[i];
		const struct op_counted_branch edge = { .key = { next[-1].address, next->address },
							.count = next[-1].fell_through };

		if (next->starts_block && edge.count)
			print_branch(self, &edge, out);
	}
}

static void print_samples(const struct bolt_profile *self,
			  const struct op_counted_function *function, FILE *out)
{
	op_each (instruction, &function->instructions) {
		if (!instruction->samples || !symbol_at(self, function->key))
			continue;
		print_place(self, instruction->address, out);
		fprintf(out, "%" PRIu64 "\n", instruction->samples);
	}
}

static int open_binary(struct bolt_profile *self, const struct op_profile *profile,
		       const struct op_view_options *options, struct op_error *err)
{
	const struct op_image_files *files = &self->execution.files;

	if (op_open_for_optimizer(&self->execution, profile, options, err) < 0)
		return -1;
	read_symbols(self, &files->code);
	if (!self->symbols.count)
		read_symbols(self, &files->dwarf);
	if (!self->symbols.count)
		return op_fail(err,
			       "%s is stripped; give the file that llvm-bolt is to rewrite with "
			       "--image-path",
			       op_execution_label(&self->execution));
	return 0;
}

static int check_profile(const struct op_profile *profile, const struct op_view_options *options,
			 struct op_error *err)
{
	op_auto(bolt_profile_deinit) struct bolt_profile self = { 0 };

	return open_binary(&self, profile, options, err);
}

/* BOLT shares a block's samples among its instructions only for events of these two names. */
static const char *event_for_bolt(const struct op_profile *profile)
{
	const struct op_event *event =
		&profile->events.items[profile->columns.items[0].event].event;

	if (event->meaning == OP_MEANS_INSTRUCTIONS)
		return "instructions";
	return op_event_measures_time(event) ? "cycles" : "other";
}

static int write_profile(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	op_auto(bolt_profile_deinit) struct bolt_profile self = { 0 };
	struct op_execution *execution = &self.execution;

	if (open_binary(&self, profile, options, err) < 0)
		return -1;
	number_symbols(&self);
	op_execution_count(execution);
	if (!execution->has_branch_records)
		fprintf(out, "no_lbr %s:\n", event_for_bolt(profile));
	op_each (branch, &execution->branches)
		print_branch(&self, branch, out);
	op_each (function, &execution->functions)
		(execution->has_branch_records ? print_fall_throughs :
						 print_samples)(&self, function, out);
	op_remark_on_execution(execution);
	return 0;
}

const struct op_view op_bolt_view = {
	.format = "bolt",
	.suffixes = { ".fdata" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_OPTIMIZER_TRAITS,
	.check = check_profile,
	.write = write_profile,
};
