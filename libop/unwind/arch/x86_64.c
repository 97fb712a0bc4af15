#include <elf.h>

#include "libop/unwind/arch/arch.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

static const uint8_t sampled_registers[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, OP_NO_REGISTER,
	R8,  R9,  R10, R11, R12, R13, R14, R15,
};

const struct op_unwind_arch op_unwind_arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.elf_class = ELFCLASS64,
	.sampled_mask = 0xff01ff,
	.sampled_registers = sampled_registers,
	.sampled_count = sizeof(sampled_registers),
	.frame_pointer = RBP,
	.stack_pointer = RSP,
	.program_counter = RIP,
	.link_register = OP_NO_REGISTER,
	.callee_saved = 1U << RBX | 1U << RBP | 1U << R12 | 1U << R13 | 1U << R14 | 1U << R15,
	.address_mask = UINT64_MAX,
};
