#include <elf.h>

#include "libop/unwind/arch/arch.h"

/* The kernel's signal frame starts with these, and the saved registers follow. */
enum { SIGINFO_SIZE = 128, UCONTEXT_HEAD_SIZE = 176, FAULT_ADDRESS_SIZE = 8 };

#define X0_TO_X14 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
#define X15_TO_SP 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

/*
 * The size of addresses depends on the kernel. On arm64 itself, ask the CPU which bits it strips.
 */
static uint64_t address_mask(void)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = (UINT64_C(1) << 55) - 1;

	/* XPACLRI, which does nothing without pointer authentication. */
	__asm__("hint #7" : "+r"(link));
	return link;
#else
	return (UINT64_C(1) << 48) - 1;
#endif
}

static const struct op_signal_trampoline trampolines[] = {
	/* mov x8, #__NR_rt_sigreturn; svc #0 */
	OP_TRAMPOLINE("\x68\x11\x80\xd2\x01\0\0\xd4",
		      SIGINFO_SIZE + UCONTEXT_HEAD_SIZE + FAULT_ADDRESS_SIZE),
	{ 0 },
};

const struct op_unwind_arch op_unwind_arch_arm64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.sampled_mask = 0x1ffffffff,
	.sampled = OP_REGISTER_LIST(X0_TO_X14, X15_TO_SP, OP_PC),
	.compat = &op_unwind_arch_arm,
	.compat_registers = OP_REGISTER_LIST(X0_TO_X14),
	.frame_pointer = 29,
	.stack_pointer = 31,
	.program_counter = OP_NO_REGISTER,
	.link_register = 30,
	.callee_saved = 0x3ff80000, /* x19 to x29 */
	.has_frame_records = true,
	.address_mask = address_mask,
	.decode = op_decode_arm64,
	.instruction_alignment = 4,
	.clone = { 220, 8, 1 },
	.trampolines = trampolines,
	.signal_context = OP_REGISTER_LIST(X0_TO_X14, X15_TO_SP, OP_PC),
};
