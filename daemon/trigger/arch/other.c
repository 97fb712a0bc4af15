/* Architectures without triggers: the options are refused, so none of this is reached. */
#include "daemon/trigger/arch/arch.h"

#ifdef OP_ARCH_OTHER
#include <elf.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

const struct op_arch op_arch = { .machine = EM_NONE };

unsigned long op_arch_pc(const struct op_registers *registers)
{
	abort();
}

void op_arch_set_pc(struct op_registers *registers, unsigned long address)
{
	abort();
}

struct op_code op_arch_breakpoint(unsigned long address)
{
	abort();
}

size_t op_arch_length(const struct op_instruction *instruction)
{
	abort();
}

bool op_arch_emulate(const struct op_instruction *instruction, int memory_fd,
		     struct op_registers *registers)
{
	abort();
}

bool op_arch_detour(const struct op_instruction *instruction, int memory_fd, unsigned long place,
		    struct op_buffer *code)
{
	abort();
}
#endif
