#include "libop/image/elf/module.h"

#include <string.h>
#include <zlib.h>

#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"

char *op_module_installed_path(const char *directory, const char *module)
{
	auto_free char *list = op_format("%s/modules.dep", directory);
	auto_buffer struct op_buffer text = { 0 };

	if (op_read_file(AT_FDCWD, list, 64 * OP_MIB, &text) < 0)
		return NULL;

	/* Each line is PATH: DEPENDENCIES. */
	for (char *rest = op_buffer_text(&text); rest;) {
		char *line = strsep(&rest, "\n");
		const char *path = strsep(&line, ":");

		if (op_is_file_of_module(op_base_name(path), module))
			return op_format("%s/%s", directory, path);
	}
	return NULL;
}

uint64_t op_module_section_start(const char *name)
{
	if (strcmp(name, ".text") == 0)
		return 0;
	return (uint64_t)(crc32(0, (const Bytef *)name, (uInt)strlen(name)) & 0x7fffffff) << 32;
}

bool op_is_file_of_module(const char *file_name, const char *module)
{
	for (; *module; module++, file_name++) {
		if (*file_name != *module &&
		    !(*module == '_' && (*file_name == '-' || *file_name == ',')))
			return false;
	}
	return !*file_name || *file_name == '.';
}
