#include "daemon/stacks/probe.h"

#include "daemon/script/language.h"
#include "libop/image/elf/elf_symbols.h"
#include "libutil/file.h"

bool op_is_runtimes_name(const char *path)
{
	const char *name = op_after_prefix(op_base_name(path), "lib") ?: op_base_name(path);

	for (size_t i = 0; i < OP_SCRIPT_LANGUAGES; i++) {
		if (op_after_prefix(name, op_languages[i]->name))
			return true;
	}
	return false;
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
