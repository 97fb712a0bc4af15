#include "libop/unwind/arch/arch.h"

#include <link.h>

static const struct op_unwind_arch *const architectures[] = {
	&op_unwind_arch_x86_64,
	&op_unwind_arch_i386,
	&op_unwind_arch_arm64,
	&op_unwind_arch_arm,
};

const struct op_unwind_arch *op_unwind_arch_find(unsigned elf_machine)
{
	for (size_t i = 0; i < OP_COUNT_OF(architectures); i++) {
		if (architectures[i]->elf_machine == elf_machine)
			return architectures[i];
	}
	return NULL;
}

const struct op_unwind_arch *op_unwind_own_arch(void)
{
	/* The linker defines this symbol at the program's own ELF header. */
	extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

	if (own_header.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	return op_unwind_arch_find(own_header.e_machine);
}
