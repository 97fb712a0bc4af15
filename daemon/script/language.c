#include "daemon/script/language.h"

#include "libop/image/elf/elf_symbols.h"

const struct op_language *const op_languages[OP_SCRIPT_LANGUAGES] = {
	[OP_PYTHON] = &op_python,
	[OP_RUBY] = &op_ruby,
	[OP_PHP] = &op_php,
};

struct op_elf_span op_runtime_symbol(const struct op_runtime_file *file, const char *name)
{
	GElf_Sym symbol;

	if (op_elf_find_definition(file->memory.elf, SHT_DYNSYM, name, &symbol) ||
	    (file->has_runtimes_name &&
	     op_elf_find_definition(file->memory.elf, SHT_SYMTAB, name, &symbol)))
		return (struct op_elf_span){ symbol.st_value, symbol.st_size };
	return (struct op_elf_span){ 0 };
}

uint32_t op_runtime_read_int(const struct op_runtime_file *file, uint64_t address)
{
	const struct op_elf_span span = { address, sizeof(uint32_t) };
	auto_buffer struct op_buffer bytes = { 0 };

	if (!address || !op_elf_memory_read(&file->memory, span, &bytes))
		return 0;
	return (uint32_t)op_elf_memory_number(&file->memory, bytes.items, sizeof(uint32_t));
}

static void set_loop_part(struct op_runtime *runtime, size_t part, struct op_elf_span code)
{
	for (size_t i = 0; i < runtime->segment_count; i++) {
		const struct op_code_segment *segment = &runtime->segments[i];

		if (code.size && code.address - segment->address < segment->size) {
			runtime->loop[part].start =
				code.address - segment->address + segment->offset;
			runtime->loop[part].end = runtime->loop[part].start + code.size;
		}
	}
}

void op_runtime_find_loop(struct op_runtime *runtime, const struct op_runtime_file *file,
			  const char *name)
{
	auto_free char *cold_name = op_format("%s.cold", name);

	set_loop_part(runtime, 0, op_runtime_symbol(file, name));
	set_loop_part(runtime, 1, op_runtime_symbol(file, cold_name));
}

void op_runtime_refuse(struct op_runtime *runtime, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	snprintf(runtime->problem, sizeof(runtime->problem), "%s", text);
}
