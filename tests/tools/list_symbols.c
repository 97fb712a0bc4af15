/* list-symbols FILE: the start and the name of each function that opscope finds in an ELF file. */
#include <fcntl.h>
#include <inttypes.h>

#include "libop/image/elf/elf_symbols.h"

int main(int argc, char **argv)
{
	auto_close int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	auto_symtab struct op_symtab symtab = { 0 };
	struct op_error err;
	auto_elf Elf *elf = op_elf_open(fd, &err);

	if (!elf || op_elf_read_symbols(elf, fd, &symtab, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return EXIT_FAILURE;
	}
	op_each (range, &symtab.ranges)
		printf("%" PRIx64 " %s\n", range->start, op_symtab_name(&symtab, range));
	return EXIT_SUCCESS;
}
