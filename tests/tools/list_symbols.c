/*
 * list-symbols [--ends] FILE: the start, the end if asked for, and the name of each function that
 * opscope finds in an ELF file.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "libop/image/elf/elf_symbols.h"

int main(int argc, char **argv)
{
	bool shows_ends = argc == 3 && strcmp(argv[1], "--ends") == 0;
	auto_close int fd = argc == 2 + shows_ends ? open(argv[argc - 1], O_RDONLY) : -1;
	auto_symtab struct op_symtab symtab = { 0 };
	struct op_error err;
	auto_elf Elf *elf = op_elf_open(fd, &err);

	if (!elf || op_elf_read_symbols(elf, fd, &symtab, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return EXIT_FAILURE;
	}
	op_each (range, &symtab.ranges) {
		printf("%" PRIx64 " ", range->start);
		if (shows_ends)
			printf("%" PRIx64 " ", range->end);
		puts(op_symtab_name(&symtab, range));
	}
	return EXIT_SUCCESS;
}
