#include "libop/unwind/registers.h"

void op_user_registers_decode(struct op_user_registers *registers,
			      const struct op_unwind_arch *arch, const uint64_t *sampled)
{
	registers->arch = arch;
	registers->known = 0;
	for (size_t i = 0; i < arch->sampled.count; i++) {
		if (arch->sampled.numbers[i] == OP_PC)
			registers->pc = sampled[i];
		else
			op_user_registers_set(registers, arch->sampled.numbers[i], sampled[i]);
	}
}

void op_user_registers_narrow(struct op_user_registers *registers)
{
	const struct op_unwind_arch *wide = registers->arch;
	struct op_user_registers narrow = { wide->compat, .pc = (uint32_t)registers->pc };

	if (!wide->compat)
		return;
	for (unsigned i = 0; i < wide->compat_registers.count; i++) {
		unsigned number = wide->compat_registers.numbers[i];

		if (registers->known >> number & 1)
			op_user_registers_set(&narrow, i, (uint32_t)registers->values[number]);
	}
	*registers = narrow;
}
