#include <elf.h>

#include "libop/unwind/arch/arch.h"

/* In the kernel's signal frame, the registers follow this much of a ucontext_t. */
enum { UCONTEXT_HEAD_SIZE = 32, SIGINFO_SIZE = 128 };

#define R0_TO_PC 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, OP_PC

/* mov r7, #__NR_sigreturn (or #__NR_rt_sigreturn); svc #0, in A32 and in Thumb's two forms */
static const struct op_signal_trampoline trampolines[] = {
	OP_TRAMPOLINE("\x77\x70\xa0\xe3\0\0\0\xef", UCONTEXT_HEAD_SIZE),
	OP_TRAMPOLINE("\x4f\xf0\x77\x07\0\xdf", UCONTEXT_HEAD_SIZE),
	OP_TRAMPOLINE("\x77\x27\0\xdf", UCONTEXT_HEAD_SIZE),
	OP_TRAMPOLINE("\xad\x70\xa0\xe3\0\0\0\xef", SIGINFO_SIZE + UCONTEXT_HEAD_SIZE),
	OP_TRAMPOLINE("\x4f\xf0\xad\x07\0\xdf", SIGINFO_SIZE + UCONTEXT_HEAD_SIZE),
	OP_TRAMPOLINE("\xad\x27\0\xdf", SIGINFO_SIZE + UCONTEXT_HEAD_SIZE),
	{ 0 },
};

const struct op_unwind_arch op_unwind_arch_arm = {
	.elf_machine = EM_ARM,
	.word_size = 4,
	.sampled_mask = 0xffff,
	.sampled = OP_REGISTER_LIST(R0_TO_PC),
	.frame_pointer = 11,
	.stack_pointer = 13,
	.program_counter = 15,
	.link_register = 14,
	.callee_saved = 0x0ff0, /* r4 to r11 */

	/* Where the frame pointer points differs between compilers, and between A32 and Thumb. */
	.has_frame_records = false,
	.decode = op_decode_arm,
	.instruction_alignment = 2,
	.thumb_bit = 1,
	.clone = { 120, 7, 1 },
	.trampolines = trampolines,
	.signal_context = OP_REGISTER_LIST(R0_TO_PC),
};
