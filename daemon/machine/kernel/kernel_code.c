#include "daemon/machine/kernel/kernel_code.h"

#include "libutil/text.h"
#include "libutil/units.h"

/* Where uevents do not reach us, the list of modules is trusted for this long. */
#define MODULES_TRUSTED_FOR OP_SECOND

#define LARGEST_PROGRAM OP_MIB

struct op_kallsyms_lookup {
	struct op_lookup lookup;
	const struct op_host *host;
	struct op_module_symbols symbols; /* by address */
};

static void destroy_lookup(struct op_kallsyms_lookup *kallsyms)
{
	if (kallsyms)
		op_module_symbols_deinit(&kallsyms->symbols);
	free(kallsyms);
}

void op_kernel_code_init(struct op_kernel_code *code, const struct op_host *host,
			 struct op_kernel_text text, struct op_image_sink sink)
{
	*code = (struct op_kernel_code){
		.host = host,
		.sink = sink,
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
	op_address_space_release(code->previous_module_code);
	op_modules_deinit(&code->modules);
	destroy_lookup(code->kallsyms);
}

void op_kernel_code_check_modules(struct op_kernel_code *code)
{
	bool is_first_look = !code->checked_at;

	if (op_kernel_code_is_hidden(code))
		return;
	code->checked_at = code->host->now(code->host);
	if (!op_modules_update(&code->modules, code->host))
		return;
	op_address_space_release(code->previous_module_code);
	code->previous_module_code = code->module_code;
	code->module_code = op_modules_map(&code->modules);
	code->changed_at = code->checked_at;

	/* Keep a new module at once, since it may be unloaded before its first sample is read. */
	op_each (module, &code->modules) {
		if (module->is_new && module->image && !is_first_look)
			code->sink.keep(code->sink.context, module->image,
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

static void read_kallsyms(struct op_lookup *lookup)
{
	struct op_kallsyms_lookup *kallsyms = (struct op_kallsyms_lookup *)lookup;
	struct op_error ignored;

	if (kallsyms->host->read_module_symbols(kallsyms->host, &kallsyms->symbols, &ignored) < 0)
		op_module_symbols_deinit(&kallsyms->symbols);
	op_vector_sort(&kallsyms->symbols, compare_addresses);
}

static void add_sizeless_functions(struct op_kernel_code *code,
				   const struct op_module_symbols *symbols)
{
	op_each (symbol, symbols) {
		const char *name = (const char *)symbols->names.items + symbol->name;
		struct op_mapping mapping = { .start = symbol->address,
					      .end = symbol->address + largest_size(symbol, name) };

		if (op_address_space_find(code->functions, symbol->address))
			continue;
		if (symbol + 1 < symbols->items + symbols->count)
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
		time < code->changed_at ?
			op_address_space_find(code->previous_module_code, address) :
			NULL;

	/* One module replaced another between two checks, so the sample could be in either. */
	if (now && before && before->image && now->image != before->image)
		return NULL;
	return now ?: before;
}

/* Returns NULL if no code is known there. A mapping without an image is an unloaded function. */
static const struct op_mapping *find_listed(struct op_kernel_code *code, uint64_t address,
					    uint64_t time)
{
	if (address >= code->text.start && address < code->text.end)
		return &code->text;

	const struct op_mapping *function = op_address_space_find(code->functions, address);

	if (function && function->image)
		return function;
	return find_module(code, address, time) ?: function;
}

bool op_kernel_code_can_find(struct op_kernel_code *code, struct op_lookup_thread *lookups,
			     uint64_t address, uint64_t time)
{
	if (!code->should_read_kallsyms || op_kernel_code_is_hidden(code))
		return true;
	if (!code->kallsyms) {
		if (find_listed(code, address, time))
			return true;
		code->kallsyms = op_new(struct op_kallsyms_lookup);
		code->kallsyms->lookup.run = read_kallsyms;
		code->kallsyms->host = code->host;
		op_lookup_start(lookups, &code->kallsyms->lookup);
	}
	if (!code->kallsyms->lookup.is_done)
		return false;
	add_sizeless_functions(code, &code->kallsyms->symbols);
	destroy_lookup(op_take(&code->kallsyms));
	code->should_read_kallsyms = false;
	return true;
}

struct op_place op_kernel_code_find(struct op_kernel_code *code, uint64_t address, uint64_t time)
{
	if (op_kernel_code_is_hidden(code))
		return (struct op_place){ code->text.image, 0, NULL };

	const struct op_mapping *mapping = find_listed(code, address, time);

	if (!mapping)
		mapping = op_address_space_find(code->sizeless_functions, address);
	if (!mapping || !mapping->image)
		return (struct op_place){ code->other, address, NULL };
	return (struct op_place){ mapping->image, address - mapping->start + mapping->offset,
				  mapping };
}
