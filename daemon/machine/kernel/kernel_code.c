#include "daemon/machine/kernel/kernel_code.h"

#include "libop/image/kernel/kallsyms.h"
#include "libutil/units.h"

/* Where uevents do not reach us, the list of modules is trusted for this long. */
#define MODULES_TRUSTED_FOR OP_SECOND

#define LARGEST_PROGRAM OP_MIB

void op_kernel_code_init(struct op_kernel_code *code, const char *root, struct op_kernel_text text,
			 struct op_recorder *recorder)
{
	*code = (struct op_kernel_code){
		.root = root,
		.recorder = recorder,
		.text = { .start = text.start, .end = text.start + text.size, .image = text.image },
		.other = op_live_image_named(OP_IMAGE_OTHER_KERNEL_CODE, "[other kernel code]"),
	};
}

void op_kernel_code_deinit(struct op_kernel_code *code)
{
	op_live_image_release(code->text.image);
	op_live_image_release(code->other);
	op_kernel_code_forget_functions(code);
	op_address_space_release(code->module_code);
	op_address_space_release(code->module_code_before);
	op_modules_deinit(&code->modules);
}

void op_kernel_code_check_modules(struct op_kernel_code *code)
{
	bool is_first_look = !code->checked_at;

	if (code->text.start == code->text.end)
		return;
	code->checked_at = op_record_clock();
	if (!op_modules_update(&code->modules, code->root))
		return;
	op_address_space_release(code->module_code_before);
	code->module_code_before = code->module_code;
	code->module_code = op_modules_map(&code->modules);
	code->changed_at = code->checked_at;

	/* A module that has just come may go again before its first sample reaches us. */
	op_each (module, &code->modules) {
		if (module->is_new && !is_first_look)
			op_recorder_keep(code->recorder, module->image,
					 &(struct op_image_user){ 0 });
	}
}

void op_kernel_code_apply(struct op_kernel_code *code, const struct op_mapping_record *function)
{
	struct op_mapping mapping = { .start = function->start, .end = function->end };

	if (function->path)
		mapping.image = op_live_image_named(OP_IMAGE_KERNEL_FUNCTION, function->path);
	op_address_space_map(&code->functions, &mapping);

	/* A function of unknown size cannot reach past the start of this one. */
	const struct op_mapping *sizeless =
		op_address_space_find(code->sizeless_functions, function->start);

	if (sizeless)
		op_address_space_map(
			&code->sizeless_functions,
			&(struct op_mapping){ .start = function->start, .end = sizeless->end });
}

void op_kernel_code_expect_unlisted(struct op_kernel_code *code)
{
	code->should_read_kallsyms = true;
}

void op_kernel_code_forget_functions(struct op_kernel_code *code)
{
	op_address_space_release(op_take(&code->functions));
	op_address_space_release(op_take(&code->sizeless_functions));
	code->should_read_kallsyms = false;
}

static int compare_addresses(const void *left, const void *right)
{
	return OP_COMPARE(((const struct op_module_symbol *)left)->address,
			  ((const struct op_module_symbol *)right)->address);
}

/* How far a symbol of kallsyms can reach. 0 unless it is code that the kernel made at run time. */
static uint64_t largest_size(const struct op_module_symbol *symbol, const char *name)
{
	bool is_bpf = strcmp(symbol->module, "bpf") == 0;

	if (is_bpf && op_after_prefix(name, "bpf_prog_"))
		return LARGEST_PROGRAM;

	/* The trampolines of BPF and ftrace, and the instruction slots of kprobes. */
	return is_bpf || op_after_prefix(symbol->module, "__builtin__") ? (uint64_t)getpagesize() :
									  0;
}

static void read_sizeless_functions(struct op_kernel_code *code)
{
	op_auto(op_module_symbols_deinit) struct op_module_symbols symbols = { 0 };
	struct op_error ignored;

	code->should_read_kallsyms = false;
	if (op_kallsyms_read_modules(code->root, &symbols, &ignored) < 0)
		return;
	op_vector_sort(&symbols, compare_addresses);
	op_each (symbol, &symbols) {
		const char *name = (const char *)symbols.names.items + symbol->name;
		struct op_mapping mapping = { .start = symbol->address,
					      .end = symbol->address + largest_size(symbol, name) };

		if (op_address_space_find(code->functions, symbol->address))
			continue;
		if (symbol + 1 < symbols.items + symbols.count)
			mapping.end = OP_MIN(mapping.end, symbol[1].address);
		if (mapping.start >= mapping.end)
			continue;
		mapping.image = op_live_image_named(OP_IMAGE_KERNEL_FUNCTION, name);
		op_address_space_map(&code->sizeless_functions, &mapping);
	}
}

static const struct op_mapping *find_module(struct op_kernel_code *code, uint64_t address,
					    uint64_t time)
{
	if (time > code->checked_at + MODULES_TRUSTED_FOR)
		op_kernel_code_check_modules(code);

	const struct op_mapping *now = op_address_space_find(code->module_code, address);
	const struct op_mapping *before =
		time < code->changed_at ? op_address_space_find(code->module_code_before, address) :
					  NULL;

	/*
	 * One took the other's place at some time since the look before: no telling which it was.
	 */
	if (now && before && now->image != before->image)
		return NULL;
	return now ?: before;
}

static const struct op_mapping *find_sizeless(struct op_kernel_code *code, uint64_t address)
{
	if (code->should_read_kallsyms)
		read_sizeless_functions(code);

	const struct op_mapping *mapping = op_address_space_find(code->sizeless_functions, address);

	return mapping && mapping->image ? mapping : NULL;
}

struct op_place op_kernel_code_find(struct op_kernel_code *code, uint64_t address, uint64_t time)
{
	const struct op_mapping *mapping = &code->text;

	if (mapping->start == mapping->end)
		return (struct op_place){ mapping->image, 0, NULL };
	if (address < mapping->start || address >= mapping->end)
		mapping = op_address_space_find(code->functions, address);

	bool has_gone = mapping && !mapping->image;

	if (!mapping || has_gone)
		mapping = find_module(code, address, time);
	if (!mapping && !has_gone)
		mapping = find_sizeless(code, address);
	if (!mapping)
		return (struct op_place){ code->other, address, NULL };
	return (struct op_place){ mapping->image, address - mapping->start + mapping->offset,
				  mapping };
}
