#include "daemon/script/language.h"

#include "libop/image/elf/elf_symbols.h"
#include "libutil/file.h"

const struct op_language *const op_languages[OP_SCRIPT_LANGUAGES] = {
	[OP_PYTHON] = &op_python,
	[OP_RUBY] = &op_ruby,
	[OP_PHP] = &op_php,
};

bool op_is_runtimes_name(const char *path)
{
	const char *name = op_after_prefix(op_base_name(path), "lib") ?: op_base_name(path);

	for (size_t i = 0; i < OP_SCRIPT_LANGUAGES; i++) {
		if (op_after_prefix(name, op_languages[i]->name))
			return true;
	}
	return false;
}

struct op_elf_span op_runtime_symbol(const struct op_runtime_file *file, const char *name)
{
	GElf_Sym symbol;

	if (op_elf_find_definition(file->memory.elf, SHT_DYNSYM, name, &symbol) ||
	    (file->has_runtimes_name &&
	     op_elf_find_definition(file->memory.elf, SHT_SYMTAB, name, &symbol)))
		return (struct op_elf_span){ symbol.st_value, symbol.st_size };
	return (struct op_elf_span){ 0 };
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

static void read_segments(struct op_runtime *runtime, Elf *elf)
{
	op_auto(op_symtab_deinit) struct op_symtab symtab = { 0 };

	op_elf_read_segments(elf, &symtab);
	runtime->segment_count = OP_MIN(symtab.segments.count, OP_MOST_RUNTIME_SEGMENTS);
	for (size_t i = 0; i < runtime->segment_count; i++)
		runtime->segments[i] = symtab.segments.items[i];
}

struct op_runtime *op_runtime_probe(int fd, bool has_runtimes_name)
{
	struct op_error ignored;
	auto_elf Elf *elf = op_elf_open(fd, &ignored);
	struct op_runtime_file file = { .has_runtimes_name = has_runtimes_name };
	auto_free struct op_runtime *runtime = op_new(struct op_runtime);

	if (!elf || !op_elf_memory_init(&file.memory, elf, fd))
		return NULL;
	read_segments(runtime, elf);
	for (size_t i = 0; i < OP_SCRIPT_LANGUAGES; i++) {
		if (!op_languages[i]->probe(&file, runtime))
			continue;
		runtime->process.language = i;
		if (file.memory.word_size != 8 || sizeof(void *) != 8 ||
		    (file.memory.machine != EM_X86_64 && file.memory.machine != EM_AARCH64))
			op_runtime_refuse(runtime, "a %s that is not for x86-64 or arm64",
					  op_languages[i]->title);
		return op_take(&runtime);
	}
	return NULL;
}

bool op_runtime_load_bias(const struct op_runtime *runtime, struct op_code_segment mapping,
			  uint64_t *bias)
{
	for (size_t i = 0; i < runtime->segment_count; i++) {
		const struct op_code_segment *segment = &runtime->segments[i];

		if (segment->offset < mapping.offset + mapping.size &&
		    mapping.offset < segment->offset + segment->size) {
			*bias = (mapping.address - mapping.offset) -
				(segment->address - segment->offset);
			return true;
		}
	}
	return false;
}
