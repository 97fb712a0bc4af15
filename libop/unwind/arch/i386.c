#include <elf.h>

#include "libop/unwind/arch/arch.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

/* The parts of the kernel's signal frames. A sigcontext starts with four segment registers. */
enum { ARGUMENT_SIZE = 4, SIGINFO_SIZE = 128, UCONTEXT_HEAD_SIZE = 20, SEGMENTS_SIZE = 16 };

static const struct op_signal_trampoline trampolines[] = {
	/* mov $__NR_rt_sigreturn, %eax; int $0x80 */
	OP_TRAMPOLINE("\xb8\xad\0\0\0\xcd\x80",
		      3 * ARGUMENT_SIZE + SIGINFO_SIZE + UCONTEXT_HEAD_SIZE + SEGMENTS_SIZE),

	/* The same with __NR_sigreturn, after and before its pop %eax. */
	OP_TRAMPOLINE("\xb8\x77\0\0\0\xcd\x80", SEGMENTS_SIZE),
	OP_TRAMPOLINE("\x58\xb8\x77\0\0\0\xcd\x80", ARGUMENT_SIZE + SEGMENTS_SIZE),
	{ 0 },
};

const struct op_unwind_arch op_unwind_arch_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.sampled_mask = 0x1ff,
	.sampled = OP_REGISTER_LIST(EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, OP_PC),
	.frame_pointer = EBP,
	.stack_pointer = ESP,
	.program_counter = EIP,
	.link_register = OP_NO_REGISTER,
	.callee_saved = 1U << EBX | 1U << EBP | 1U << ESI | 1U << EDI,
	.has_frame_records = true,
	.decode = op_decode_i386,
	.instruction_alignment = 1,
	.clone = { 120, EAX, ECX },
	.trampolines = trampolines,
	.signal_context = OP_REGISTER_LIST(EDI, ESI, EBP, ESP, EBX, EDX, ECX, EAX, OP_NO_REGISTER,
					   OP_NO_REGISTER, OP_PC),
};
