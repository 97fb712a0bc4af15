#include "libop/image/elf/go_symbols.h"

#define MIDDLE_DOT "\xc2\xb7"

enum { LONGEST_PACKAGE_PATH = 1024 };

void op_go_put_name(struct op_buffer *names, const char *name)
{
	for (const char *dot; (dot = strstr(name, MIDDLE_DOT)); name = dot + strlen(MIDDLE_DOT)) {
		op_buffer_append(names, name, (size_t)(dot - name));
		op_buffer_append(names, ".", 1);
	}
	op_buffer_put_string(names, name);
}

/* Go's linker makes a symbol such as "runtime/cgo(.text)" for each section of a C object. */
static bool names_a_section(const char *name)
{
	static const char mark[] = "(.text";

	return memmem(name, strnlen(name, LONGEST_PACKAGE_PATH), mark, strlen(mark));
}

void op_go_add_symbols(const struct op_go_table *table, struct op_symtab *symtab,
		       struct op_raw_symbols *symbols)
{
	/* Each function has a name of its own. A forged table could give them all one huge name. */
	size_t names_limit = symtab->names.count + op_go_table_size(table);
	struct op_go_function function;

	for (uint32_t i = 0;
	     symtab->names.count <= names_limit && op_go_function_at(table, i, &function); i++) {
		if (function.entry == function.end || names_a_section(function.name))
			continue;

		uint64_t size = op_go_code_size(table, &function);
		struct op_raw_symbol symbol = {
			.address = function.entry,
			.end = size ? function.entry + size : function.end,
			.name = symtab->names.count,
			.binding = OP_BIND_GLOBAL,
			.sizeless = !size,
		};

		op_go_put_name(&symtab->names, function.name);
		op_vector_push(symbols, symbol);
	}
}

bool op_go_replaces_symbol(const struct op_go_table *table, uint64_t address, const char *name)
{
	struct op_go_function function;
	uint32_t unused;

	/* Only Go's own code has frame sizes. */
	if (op_go_find_function(table, address, &function) &&
	    op_go_frame_size(table, &function, function.entry, &unused))
		return true;
	return names_a_section(name);
}
