/*
 * What the unwinder has to know of an architecture. It is chosen at run time, so that any machine
 * can walk any recording. A new one is a file in this folder and a row in libop/unwind/registers.c.
 */
#ifndef LIBOP_UNWIND_ARCH_ARCH_H
#define LIBOP_UNWIND_ARCH_ARCH_H

#include <stddef.h>
#include <stdint.h>

/* Registers go by their DWARF numbers. This many cover the general ones of x86-64 and arm64. */
enum { OP_UNWIND_REGISTERS = 32, OP_NO_REGISTER = 0xff };

struct op_unwind_arch {
	unsigned elf_machine;
	unsigned elf_class;

	/* The value for perf_event_attr.sample_regs_user. */
	uint64_t sampled_mask;

	/* Those registers in the kernel's order, with OP_NO_REGISTER for the program counter. */
	const uint8_t *sampled_registers;
	size_t sampled_count;

	uint8_t frame_pointer;
	uint8_t stack_pointer;
	uint8_t program_counter; /* or OP_NO_REGISTER, if DWARF has no number for it */
	uint8_t link_register; /* or OP_NO_REGISTER, if a call pushes its return address */
	uint32_t callee_saved; /* a bit for each register */

	/* The other bits of a return address may hold a pointer authentication code. */
	uint64_t address_mask;

	/*
	 * If the signal trampoline has no CFI: how far above its stack pointer the kernel saves the
	 * interrupted registers, in DWARF's order and followed by the program counter. Otherwise 0.
	 */
	size_t signal_registers_offset;
};

extern const struct op_unwind_arch op_unwind_arch_x86_64;
extern const struct op_unwind_arch op_unwind_arch_arm64;

#endif
