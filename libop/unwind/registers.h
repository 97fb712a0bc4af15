/* A thread's registers. */
#ifndef LIBOP_UNWIND_REGISTERS_H
#define LIBOP_UNWIND_REGISTERS_H

#include "libop/unwind/arch/arch.h"

struct op_user_registers {
	const struct op_unwind_arch *arch;
	uint64_t pc;
	uint64_t values[OP_UNWIND_REGISTERS];
	uint32_t known; /* a bit for each of the values */
};

/* sampled holds a word for each of arch->sampled. */
void op_user_registers_decode(struct op_user_registers *registers,
			      const struct op_unwind_arch *arch, const uint64_t *sampled);

/* Turns a 64-bit kernel's view of a 32-bit program's registers into the program's own. */
void op_user_registers_narrow(struct op_user_registers *registers);

static inline void op_user_registers_set(struct op_user_registers *registers, unsigned number,
					 uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT32_C(1) << number;
}

#endif
