#include "libop/odb/jit_symbols.h"

#include <inttypes.h>

#include "libop/image/elf/elf_symbols.h"
#include "libutil/file.h"

int op_odb_read_jit_symbols(const char *path, struct op_buffer *map, struct op_error *err)
{
	auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);
	auto_symtab struct op_symtab symtab = { 0 };

	if (fd < 0)
		return op_fail_os(err, errno, "cannot read %s", path);

	auto_elf Elf *elf = op_elf_open(fd, err);

	if (!elf || op_elf_read_symbols(elf, fd, &symtab, err) < 0)
		return op_fail_within(err, "%s", path);
	op_each (range, &symtab.ranges) {
		const char *name = op_symtab_name(&symtab, range);

		op_buffer_printf(map, "%" PRIx64 " %" PRIx64 " %.*s\n", range->start,
				 range->end - range->start, (int)strcspn(name, "\n"), name);
	}
	return 0;
}
