/*
 * What the unwinder has to know of an architecture. It is chosen at run time, so that any machine
 * can walk any recording. A new one is a decoder in ../isa, a file in this folder and a row in
 * arch.c.
 */
#ifndef LIBOP_UNWIND_ARCH_ARCH_H
#define LIBOP_UNWIND_ARCH_ARCH_H

#include "libop/unwind/isa/instruction.h"

/* These two are for lists of registers. */
enum { OP_PC = 0xfe, OP_NO_REGISTER = 0xff };

struct op_register_list {
	const uint8_t *numbers;
	size_t count;
};

#define OP_REGISTER_LIST(...)                                                              \
	{                                                                                  \
		(const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }) \
	}

/* The code that a signal handler returns to. It asks the kernel to restore the context. */
struct op_signal_trampoline {
	const char *code;
	size_t size;
	int32_t context_offset; /* from the stack pointer to the saved registers */
};

#define OP_TRAMPOLINE(code, context_offset)            \
	{                                              \
		code, sizeof(code) - 1, context_offset \
	}

struct op_unwind_arch {
	unsigned elf_machine;
	uint8_t word_size;

	/* The value for perf_event_attr.sample_regs_user, and those registers in its order. */
	uint64_t sampled_mask;
	struct op_register_list sampled;

	/*
	 * The architecture of the 32-bit programs that its kernel can run, and where their
	 * registers are.
	 */
	const struct op_unwind_arch *compat;
	struct op_register_list compat_registers;

	uint8_t frame_pointer;
	uint8_t stack_pointer;
	uint8_t program_counter; /* or OP_NO_REGISTER, if DWARF has no number for it */
	uint8_t link_register; /* or OP_NO_REGISTER, if a call pushes its return address */
	uint32_t callee_saved; /* a bit for each register */

	/* Whether a frame pointer points at its own saved value, followed by the return address. */
	bool has_frame_records;

	/*
	 * Returns the bits of a return address that are the address itself. The rest may hold a
	 * pointer authentication code.
	 */
	uint64_t (*address_mask)(void);

	op_instruction_decoder *decode;
	uint8_t instruction_alignment;
	uint8_t thumb_bit; /* 1 on 32-bit Arm, where it is set in the addresses of Thumb code */

	/* The number of clone, and the registers that hold that number and the new stack. */
	struct {
		int32_t number;
		uint8_t number_register;
		uint8_t stack_register;
	} clone;

	const struct op_signal_trampoline *trampolines; /* up to one without code */
	struct op_register_list signal_context;
};

extern const struct op_unwind_arch op_unwind_arch_x86_64;
extern const struct op_unwind_arch op_unwind_arch_i386;
extern const struct op_unwind_arch op_unwind_arch_arm64;
extern const struct op_unwind_arch op_unwind_arch_arm;

/* By the field of an ELF header. NULL if its stacks cannot be unwound. */
const struct op_unwind_arch *op_unwind_arch_find(unsigned elf_machine);

/* The one that this program runs on, or NULL. */
const struct op_unwind_arch *op_unwind_own_arch(void);

static inline bool op_has_link_register(const struct op_unwind_arch *arch)
{
	return arch->link_register != OP_NO_REGISTER;
}

/* An address without the bits that hold the decoder's state. */
static inline uint64_t op_plain_address(const struct op_unwind_arch *arch, uint64_t address)
{
	if (!arch->thumb_bit)
		return address;
	return address - address % (address & arch->thumb_bit ? 2 : 4);
}

#endif
