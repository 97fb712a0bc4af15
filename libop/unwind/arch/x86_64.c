#include <elf.h>

#include "libop/unwind/arch/arch.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

/* The part of a ucontext_t before its registers. */
enum { UCONTEXT_HEAD_SIZE = 40 };

static const struct op_signal_trampoline trampolines[] = {
	/* mov $__NR_rt_sigreturn, %rax (or %eax); syscall */
	OP_TRAMPOLINE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", UCONTEXT_HEAD_SIZE),
	OP_TRAMPOLINE("\xb8\x0f\0\0\0\x0f\x05", UCONTEXT_HEAD_SIZE),
	{ 0 },
};

const struct op_unwind_arch op_unwind_arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.sampled_mask = 0xff01ff,
	.sampled = OP_REGISTER_LIST(RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, OP_PC, R8, R9, R10, R11,
				    R12, R13, R14, R15),
	.compat = &op_unwind_arch_i386,
	.compat_registers = OP_REGISTER_LIST(RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI),
	.frame_pointer = RBP,
	.stack_pointer = RSP,
	.program_counter = RIP,
	.link_register = OP_NO_REGISTER,
	.callee_saved = 1U << RBX | 1U << RBP | 1U << R12 | 1U << R13 | 1U << R14 | 1U << R15,
	.has_frame_records = true,
	.decode = op_decode_x86_64,
	.instruction_alignment = 1,
	.clone = { 56, RAX, RSI },
	.trampolines = trampolines,
	.signal_context = OP_REGISTER_LIST(R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX,
					   RDX, RAX, RCX, RSP, OP_PC),
};
