#include <elf.h>

#include "libop/unwind/arch/arch.h"

/* The kernel's signal frame starts with these, and the saved registers follow. */
enum { SIGINFO_SIZE = 128, UCONTEXT_HEAD_SIZE = 176, FAULT_ADDRESS_SIZE = 8 };

/* x0 to x30, sp and pc. */
static const uint8_t sampled_registers[] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10,
	11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
	22, 23, 24, 25, 26, 27, 28, 29, 30, 31, OP_NO_REGISTER
};

const struct op_unwind_arch op_unwind_arch_arm64 = {
	.elf_machine = EM_AARCH64,
	.elf_class = ELFCLASS64,
	.sampled_mask = 0x1ffffffff,
	.sampled_registers = sampled_registers,
	.sampled_count = sizeof(sampled_registers),
	.frame_pointer = 29,
	.stack_pointer = 31,
	.program_counter = OP_NO_REGISTER,
	.link_register = 30,
	.callee_saved = 0x3ff80000, /* x19 to x29 */
	.address_mask = (UINT64_C(1) << 48) - 1,
	.signal_registers_offset = SIGINFO_SIZE + UCONTEXT_HEAD_SIZE + FAULT_ADDRESS_SIZE,
};
