/* A thread's registers, and the choice of their architecture. */
#ifndef LIBOP_UNWIND_REGISTERS_H
#define LIBOP_UNWIND_REGISTERS_H

#include "libop/unwind/arch/arch.h"

struct op_user_registers {
	const struct op_unwind_arch *arch;
	uint64_t pc;
	uint64_t values[OP_UNWIND_REGISTERS];
	uint32_t known; /* a bit for each of the values */
};

/* By the fields of an ELF header. NULL if its stacks cannot be unwound. */
const struct op_unwind_arch *op_unwind_arch_find(unsigned elf_machine, unsigned elf_class);

/* The one that this program runs on, or NULL. */
const struct op_unwind_arch *op_unwind_own_arch(void);

/* sampled holds arch->sampled_count words, in the kernel's order. */
void op_user_registers_decode(struct op_user_registers *registers,
			      const struct op_unwind_arch *arch, const uint64_t *sampled);

static inline void op_user_registers_set(struct op_user_registers *registers, unsigned number,
					 uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

#endif
