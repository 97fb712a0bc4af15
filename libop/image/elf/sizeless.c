#include "libop/image/elf/sizeless.h"

#include <fnmatch.h>

#include "libop/image/elf/code_extent.h"
#include "libop/image/elf/elf_memory.h"
#include "libutil/units.h"

/* These bound the work for one symbol, and for one file. */
#define LARGEST_FUNCTION OP_MIB
#define MOST_BYTES (64 * OP_MIB)
enum { MOST_INSTRUCTIONS = 2 * 1000 * 1000 };

struct code_file {
	struct op_elf_memory memory;
	op_instruction_decoder *decode; /* NULL if the code cannot be read or decoded */
	struct op_buffer bytes;
	uint64_t bytes_left;
	size_t instructions_left;
};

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

static op_instruction_decoder *decoder_for(const struct op_elf_memory *memory)
{
	switch (memory->machine) {
	case EM_X86_64:
		return op_decode_x86_64;
	case EM_386:
		return op_decode_i386;
	case EM_AARCH64:
		return op_decode_arm64;
	case EM_ARM:
		return memory->is_big_endian ? NULL : op_decode_arm;
	default:
		return NULL;
	}
}

/* False if the code in the range cannot be examined. The query is valid until the next call. */
static bool prepare_query(struct code_file *file, const struct op_sizeless_symbol *symbol,
			  const struct op_symbol_range *range, struct op_code_extent_query *query)
{
	struct op_elf_span span = { range->start,
				    OP_MIN(range->end - range->start, LARGEST_FUNCTION) };
	bool is_arm = file->memory.machine == EM_ARM;

	if (!file->decode || (is_arm && symbol->is_label) || span.size > file->bytes_left ||
	    !op_elf_memory_read(&file->memory, span, &file->bytes))
		return false;
	file->bytes_left -= span.size;
	*query = (struct op_code_extent_query){
		.decode = file->decode,
		.code = op_buffer_cursor(&file->bytes),
		.entry = symbol->address + symbol->is_thumb,
		.is_arm = is_arm,
		.budget = &file->instructions_left,
	};
	return true;
}

/* Such a label can be at the very start of another function, which no instruction would show. */
static bool marks_a_boundary(const char *name)
{
	static const char *const patterns[] = { "__start_*", "__stop_*", "?*_start",
						"*_begin",   "*_end",	 "*etext" };

	for (size_t i = 0; i < OP_COUNT_OF(patterns); i++) {
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	}
	return false;
}

static uint64_t certain_size(struct code_file *file, const struct op_sizeless_symbol *symbol,
			     const struct op_symbol_range *range, const char *name)
{
	struct op_code_extent_query query;

	if (symbol->is_label && marks_a_boundary(name))
		return 0;
	return prepare_query(file, symbol, range, &query) ? op_certain_code_size(&query) : 0;
}

static uint64_t possible_size(struct code_file *file, const struct op_sizeless_symbol *symbol,
			      const struct op_symbol_range *range)
{
	struct op_code_extent_query query;

	if (prepare_query(file, symbol, range, &query)) {
		size_t size = op_possible_code_size(&query);

		if (size < query.code.left)
			return size;
	}
	return range->end - range->start;
}

void op_sizeless_trim(const struct op_sizeless *sizeless, int code_fd, struct op_symtab *symtab)
{
	if (!sizeless->symbols.count)
		return;

	/* Even a table with static functions may lack those of an object that was stripped. */
	bool seems_complete = sizeless->has_static_functions || !sizeless->has_compiled_code;
	struct code_file file = { .bytes_left = MOST_BYTES,
				  .instructions_left = MOST_INSTRUCTIONS };
	struct op_error ignored;
	auto_elf Elf *elf = code_fd < 0 ? NULL : op_elf_open(code_fd, &ignored);

	if (elf && op_elf_memory_init(&file.memory, elf, code_fd))
		file.decode = decoder_for(&file.memory);
	op_each (symbol, &sizeless->symbols) {
		struct op_symbol_range *range = range_of(symtab, symbol);

		if (!range)
			continue;

		const char *name = op_symtab_name(symtab, range);

		if (seems_complete)
			range->end = range->start + possible_size(&file, symbol, range);
		else
			range->end = range->start + certain_size(&file, symbol, range, name);
	}
	op_buffer_deinit(&file.bytes);
	remove_empty_ranges(symtab);
}
