#include "daemon/stacks/probe.h"

#include "daemon/vm/hotspot/hotspot.h"
#include "daemon/vm/v8/v8.h"
#include "libop/image/elf/elf_symbols.h"
#include "libutil/path.h"
#include "libutil/text.h"

static const struct op_language *const languages[] = {
	&op_python, &op_ruby, &op_php, &op_java, &op_javascript,
};

const struct op_language *op_language_by_file_name(const char *path)
{
	const char *name = op_after_prefix(op_base_name(path), "lib") ?: op_base_name(path);

	for (size_t i = 0; i < OP_COUNT_OF(languages); i++) {
		if (op_after_prefix(name, languages[i]->file_name))
			return languages[i];
	}
	return NULL;
}

static void check_architecture(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	const struct op_language *language = runtime->language;
	bool is_known = file->memory.machine == EM_X86_64 ||
			(file->memory.machine == EM_AARCH64 && !language->vm);

	if (!is_known || file->memory.word_size != 8 || sizeof(void *) != 8)
		op_runtime_refuse(runtime, "a %s that is not for x86-64%s", language->title,
				  language->vm ? "" : " or arm64");
}

static void read_segments(struct op_runtime *runtime, Elf *elf)
{
	op_auto(op_symtab_deinit) struct op_symtab symtab = { 0 };

	op_elf_read_segments(elf, &symtab);
	runtime->segment_count = OP_MIN(symtab.segments.count, OP_MOST_RUNTIME_SEGMENTS);
	for (size_t i = 0; i < runtime->segment_count; i++)
		runtime->segments[i] = symtab.segments.items[i];
}

/* Each probe goes through all the symbols, so the likely one comes first. */
static const struct op_language *find_language(struct op_runtime_file *file,
					       struct op_runtime *runtime,
					       const struct op_language *likely)
{
	file->has_runtimes_name = true;
	if (likely && likely->probe(file, runtime))
		return likely;
	file->has_runtimes_name = false;
	for (size_t i = 0; i < OP_COUNT_OF(languages); i++) {
		if (languages[i]->probe(file, runtime))
			return languages[i];
	}
	return NULL;
}

struct op_runtime *op_runtime_probe(int fd, const struct op_language *likely)
{
	struct op_error ignored;
	auto_elf Elf *elf = op_elf_open(fd, &ignored);
	struct op_runtime_file file = { 0 };
	auto_free struct op_runtime *runtime = op_new(struct op_runtime);

	if (!elf || !op_elf_memory_init(&file.memory, elf, fd))
		return NULL;
	read_segments(runtime, elf);
	runtime->language = find_language(&file, runtime, likely);
	if (!runtime->language)
		return NULL;
	for (size_t i = 0; i < OP_SCRIPT_LANGUAGES; i++) {
		if (op_languages[i] == runtime->language)
			runtime->process.language = i;
	}
	check_architecture(&file, runtime);
	return op_take(&runtime);
}
