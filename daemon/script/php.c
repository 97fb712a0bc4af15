/* PHP: its versions. walk/php.h follows its frames, and finds their lines too. */
#include "daemon/script/language.h"

#include <inttypes.h>

static const struct op_php_layout layouts[] = {
#include "daemon/script/layouts/php.def"
};

/* No symbol gives the version, so search .rodata for a module's build id, as "API20220829,NTS". */
static uint32_t find_api(const struct op_runtime_file *file)
{
	static const char start[] = "API20";
	static const char sample[] = "API20220829,";
	GElf_Shdr header;
	Elf_Data *data =
		op_elf_section_data(op_elf_section_named(file->memory.elf, ".rodata", &header));
	const char *at = data ? data->d_buf : "";
	const char *end = at + (data ? data->d_size : 0);

	while ((at = memmem(at, (size_t)(end - at), start, strlen(start))) &&
	       (size_t)(end - at) > strlen(sample)) {
		if (at[strlen(sample) - 1] == ',')
			return (uint32_t)strtoul(at + strlen("API"), NULL, 10);
		at++;
	}
	return 0;
}

static bool probe(const struct op_runtime_file *file, struct op_runtime *runtime)
{
	if (!op_runtime_symbol(file, "zend_execute").address)
		return false;
	op_runtime_find_loop(runtime, file, "execute_ex");
	runtime->process.globals = op_runtime_symbol(file, "executor_globals").address;
	if (!runtime->process.globals) {
		op_runtime_refuse(runtime, "a thread-safe (ZTS) build of PHP");
		return true;
	}

	uint32_t api = find_api(file);

	for (size_t i = 0; i < OP_COUNT_OF(layouts); i++) {
		if (layouts[i].api == api) {
			runtime->process.php = layouts[i];
			return true;
		}
	}
	op_runtime_refuse(runtime, "a PHP with the API of %" PRIu32, api);
	return true;
}

static uint32_t line_at(const struct op_line_table *table, uint32_t position)
{
	(void)table;
	return position == OP_NO_POSITION ? 0 : position;
}

const struct op_language op_php = {
	.name = "php",
	.title = "PHP",
	.file_name = "php",
	.top_level = "{main}",
	.jumps_to_jit_code = true,
	.probe = probe,
	.line_at = line_at,
};
