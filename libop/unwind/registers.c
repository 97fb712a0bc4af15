#include "libop/unwind/registers.h"

#include <link.h>

#include "libutil/memory.h"

static const struct op_unwind_arch *const architectures[] = { &op_unwind_arch_x86_64,
							      &op_unwind_arch_arm64 };

const struct op_unwind_arch *op_unwind_arch_find(unsigned elf_machine, unsigned elf_class)
{
	for (size_t i = 0; i < OP_COUNT_OF(architectures); i++) {
		const struct op_unwind_arch *arch = architectures[i];

		if (arch->elf_machine == elf_machine && arch->elf_class == elf_class)
			return arch;
	}
	return NULL;
}

const struct op_unwind_arch *op_unwind_own_arch(void)
{
	/* The linker defines this symbol at the program's own ELF header. */
	extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

	return op_unwind_arch_find(own_header.e_machine, own_header.e_ident[EI_CLASS]);
}

void op_user_registers_decode(struct op_user_registers *registers,
			      const struct op_unwind_arch *arch, const uint64_t *sampled)
{
	registers->arch = arch;
	registers->known = 0;
	for (size_t i = 0; i < arch->sampled_count; i++) {
		if (arch->sampled_registers[i] == OP_NO_REGISTER)
			registers->pc = sampled[i];
		else
			op_user_registers_set(registers, arch->sampled_registers[i], sampled[i]);
	}
}
