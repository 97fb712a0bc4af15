#include "libop/image/kernel/kallsyms.h"

#include "libop/image/elf/elf_file.h"
#include "libutil/file.h"
#include "libutil/units.h"

struct kallsyms {
	FILE *file;
	char *line;
	size_t capacity;
	char buffer[16 * 1024]; /* stdio's own would be 1 KB for a file in /proc */
};

struct kernel_symbol {
	uint64_t address;
	char type;
	const char *name;
	const char *module; /* NULL in the kernel itself */
};

static int kallsyms_open_file(struct kallsyms *kallsyms, const char *path, struct op_error *err)
{
	kallsyms->file = fopen(path, "re");
	if (!kallsyms->file)
		return op_fail_os(err, errno, "cannot read /proc/kallsyms (CONFIG_KALLSYMS)");
	setvbuf(kallsyms->file, kallsyms->buffer, _IOFBF, sizeof(kallsyms->buffer));
	return 0;
}

static int kallsyms_open(struct kallsyms *kallsyms, const char *root, struct op_error *err)
{
	auto_free char *path = op_format("%s" OP_KALLSYMS_PATH, root);

	return kallsyms_open_file(kallsyms, path, err);
}

static void kallsyms_close(struct kallsyms *kallsyms)
{
	op_fclose_guard(&kallsyms->file);
	free(kallsyms->line);
}

/* Skips malformed lines. The symbol's strings are valid until the next call. */
static bool kallsyms_next(struct kallsyms *kallsyms, struct kernel_symbol *symbol)
{
	while (getline(&kallsyms->line, &kallsyms->capacity, kallsyms->file) > 0) {
		char *rest;

		symbol->address = strtoull(kallsyms->line, &rest, 16);
		if (rest == kallsyms->line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
			continue;
		symbol->type = rest[1];
		rest += 3;
		symbol->name = op_next_word(&rest);
		symbol->module = op_next_word(&rest);
		if (symbol->name)
			return true;
	}
	return false;
}

struct op_image_id op_kernel_id(const char *root)
{
	auto_free char *path = op_format("%s/sys/kernel/notes", root);
	auto_buffer struct op_buffer notes = { 0 };

	if (op_read_file(AT_FDCWD, path, OP_MIB, &notes) == 0) {
		struct op_image_id id = op_build_id_in_notes(notes.items, notes.count);

		if (id.kind != OP_ID_NONE)
			return id;
	}

	auto_free char *boot = op_read_setting(root, "/proc/sys/kernel/random/boot_id");
	uint64_t now = op_clock_ns(CLOCK_REALTIME);

	return boot ? op_image_id_of_bytes(boot, strlen(boot)) :
		      op_image_id_of_bytes(&now, sizeof(now));
}

static int explain_hidden_addresses(const char *root, struct op_error *err)
{
	int64_t restriction = op_read_number(root, "/proc/sys/kernel/kptr_restrict", 0);
	const char *fix = "run as root or with CAP_SYSLOG";

	if (restriction >= 2)
		fix = "as root, run: sysctl kernel.kptr_restrict=1";
	else if (restriction == 1)
		fix = "run as root, or run: sudo sysctl kernel.kptr_restrict=0";
	return op_fail(err, "/proc/kallsyms hides its addresses (kernel.kptr_restrict is %d); %s",
		       (int)restriction, fix);
}

int op_kallsyms_text_start(const char *root, uint64_t *address, struct op_error *err)
{
	op_auto(kallsyms_close) struct kallsyms kallsyms = { 0 };
	struct kernel_symbol symbol;

	if (kallsyms_open(&kallsyms, root, err) < 0)
		return -1;
	while (kallsyms_next(&kallsyms, &symbol)) {
		if (symbol.module || strcmp(symbol.name, "_stext") != 0)
			continue;
		*address = symbol.address;
		return symbol.address ? 0 : explain_hidden_addresses(root, err);
	}
	return op_fail(err, "/proc/kallsyms does not list _stext");
}

uint64_t op_kallsyms_address_in(const char *path, const char *name)
{
	op_auto(kallsyms_close) struct kallsyms kallsyms = { 0 };
	struct kernel_symbol symbol;
	struct op_error ignored;

	if (kallsyms_open_file(&kallsyms, path, &ignored) < 0)
		return 0;
	while (kallsyms_next(&kallsyms, &symbol)) {
		if (!symbol.module && strcmp(symbol.name, name) == 0)
			return symbol.address;
	}
	return 0;
}

char *op_kallsyms_find_clone(const char *root, const char *function)
{
	op_auto(kallsyms_close) struct kallsyms kallsyms = { 0 };
	struct kernel_symbol symbol;
	struct op_error ignored;

	if (kallsyms_open(&kallsyms, root, &ignored) < 0)
		return NULL;
	while (kallsyms_next(&kallsyms, &symbol)) {
		const char *suffix = op_after_prefix(symbol.name, function);

		if (suffix && (!*suffix || *suffix == '.') && !strstr(suffix, ".cold"))
			return op_strdup(symbol.name);
	}
	return NULL;
}

/* These linker script symbols mark sections, and share their addresses with real functions. */
static bool is_section_mark(const char *name)
{
	return name[0] == '_' &&
	       (strcmp(name, "_stext") == 0 || strcmp(name, "_text") == 0 ||
		op_has_suffix(name, "_text_start") || op_has_suffix(name, "_text_end") ||
		op_after_prefix(name, "__start_") || op_after_prefix(name, "__stop_"));
}

static enum op_binding binding_of(const struct kernel_symbol *symbol)
{
	if (is_section_mark(symbol->name))
		return OP_BIND_MARKER;
	if (symbol->type == 't')
		return OP_BIND_LOCAL;
	return symbol->type == 'T' ? OP_BIND_GLOBAL : OP_BIND_WEAK;
}

static bool is_function(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->type) && symbol->name[0] != '$' &&
	       !op_after_prefix(symbol->name, ".L");
}

int op_kallsyms_read_modules(const char *root, struct op_module_symbols *symbols,
			     struct op_error *err)
{
	op_auto(kallsyms_close) struct kallsyms kallsyms = { 0 };
	struct kernel_symbol symbol;

	if (kallsyms_open(&kallsyms, root, err) < 0)
		return -1;
	while (kallsyms_next(&kallsyms, &symbol)) {
		if (!symbol.module || symbol.module[0] != '[' || !is_function(&symbol))
			continue;

		auto_free char *module =
			op_strndup(symbol.module + 1, strcspn(symbol.module + 1, "]"));
		struct op_module_symbol found = { op_string_pool_keep(&symbols->modules, module),
						  symbol.address, symbols->names.count,
						  binding_of(&symbol) };

		op_buffer_put_string(&symbols->names, symbol.name);
		op_vector_push(symbols, found);
	}
	return 0;
}

void op_module_symbols_deinit(struct op_module_symbols *symbols)
{
	op_string_pool_deinit(&symbols->modules);
	op_buffer_deinit(&symbols->names);
	op_vector_deinit(symbols);
}

int op_kallsyms_read_kernel(const char *root, enum op_alias_rule rule, struct op_symtab *symtab,
			    struct op_error *err)
{
	auto_free char *path = op_format("%s" OP_KALLSYMS_PATH, root);
	uint64_t start;

	/* This says why, if the addresses are hidden. */
	if (op_kallsyms_text_start(root, &start, err) < 0)
		return -1;
	return op_kallsyms_read_file(path, rule, symtab, err);
}

int op_kallsyms_read_file(const char *path, enum op_alias_rule rule, struct op_symtab *symtab,
			  struct op_error *err)
{
	op_auto(kallsyms_close) struct kallsyms kallsyms = { 0 };
	auto_vector struct op_raw_symbols symbols = { 0 };
	struct kernel_symbol symbol;
	uint64_t start = op_kallsyms_address_in(path, "_stext");
	uint64_t end = 0;
	uint64_t previous = 0;
	bool is_sorted = true;

	if (kallsyms_open_file(&kallsyms, path, err) < 0)
		return -1;
	while (kallsyms_next(&kallsyms, &symbol)) {
		if (symbol.module || symbol.address < start)
			continue;

		/* Half of the list may be data, which follows the code. */
		is_sorted &= previous <= symbol.address;
		previous = symbol.address;
		if (is_sorted && end && symbol.address > end)
			break;
		if (strcmp(symbol.name, "_etext") == 0)
			end = symbol.address;
		if (!is_function(&symbol) || (end && symbol.address >= end))
			continue;

		struct op_raw_symbol raw = {
			.address = symbol.address - start,
			.name = op_symtab_add_name(symtab, symbol.name, strlen(symbol.name)),
			.binding = binding_of(&symbol),
			.sizeless = true,
		};

		if (rule == OP_LAST_ALIAS && symbols.count &&
		    symbols.items[symbols.count - 1].address == raw.address)
			symbols.count--;
		op_vector_push(&symbols, raw);
	}
	if (end <= start)
		return op_fail(err, "/proc/kallsyms does not list _etext");

	op_each (raw, &symbols)
		raw->end = end - start;
	symtab->source = OP_SYMBOLS_FULL;
	op_vector_push(&symtab->segments, ((struct op_code_segment){ .size = end - start }));
	op_symtab_build(symtab, &symbols);
	return 0;
}
