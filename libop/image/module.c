#include "libop/image/module.h"

#include <string.h>
#include <zlib.h>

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
