#include "libop/image/elf/sizeless.h"

#include <fnmatch.h>

void op_sizeless_deinit(struct op_sizeless *sizeless)
{
	op_vector_deinit(&sizeless->symbols);
}

/*
 * Linkers make hidden functions local, and keep those even with -x. So a local symbol shows that
 * static functions are listed only if it belongs to a source file. "strip -g" removes the symbols
 * of the files, but leaves names that compilers give only to static functions.
 */
static bool is_static_function(const struct op_sizeless *sizeless, const GElf_Sym *symbol,
			       const char *name)
{
	if (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ||
	    GELF_ST_VISIBILITY(symbol->st_other) != STV_DEFAULT)
		return false;
	return sizeless->is_in_source_file || strcmp(name, "frame_dummy") == 0 ||
	       fnmatch("*.cold", name, 0) == 0;
}

void op_sizeless_observe(struct op_sizeless *sizeless, const GElf_Sym *symbol, const char *name)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_FILE) {
		sizeless->is_in_source_file = *name;
		return;
	}
	if (symbol->st_size)
		sizeless->has_compiled_code = true;
	if (!sizeless->has_static_functions)
		sizeless->has_static_functions = is_static_function(sizeless, symbol, name);
}

/* NULL if an alias or an enclosing function has taken the symbol's place. */
static struct op_symbol_range *range_of(struct op_symtab *symtab,
					const struct op_sizeless_symbol *symbol)
{
	size_t before = op_vector_count_up_to(&symtab->ranges, start, symbol->address);
	struct op_symbol_range *range = before ? &symtab->ranges.items[before - 1] : NULL;

	return range && range->name == symbol->name ? range : NULL;
}

static void remove_empty_ranges(struct op_symtab *symtab)
{
	size_t kept = 0;

	op_each (range, &symtab->ranges) {
		if (range->end > range->start)
			symtab->ranges.items[kept++] = *range;
	}
	symtab->ranges.count = kept;
}

void op_sizeless_trim(const struct op_sizeless *sizeless, struct op_symtab *symtab)
{
	if (sizeless->has_static_functions || !sizeless->has_compiled_code)
		return;
	op_each (symbol, &sizeless->symbols) {
		struct op_symbol_range *range = range_of(symtab, symbol);

		if (range)
			range->end = range->start;
	}
	remove_empty_ranges(symtab);
}
