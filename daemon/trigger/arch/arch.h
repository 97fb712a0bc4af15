/*
 * The architecture-specific part of triggers, for the instruction set that we are built for. On
 * 32-bit ARM, addresses of Thumb code have bit 0 set, as in a function pointer.
 */
#ifndef DAEMON_TRIGGER_ARCH_ARCH_H
#define DAEMON_TRIGGER_ARCH_ARCH_H

#include <stdbool.h>

#include "libutil/buffer.h"

#if defined(__x86_64__) && defined(__LP64__)
#define OP_ARCH_X86_64
#elif defined(__AARCH64EL__) && defined(__LP64__)
#define OP_ARCH_ARM64
#elif defined(__ARMEL__) && defined(__ARM_EABI__)
#define OP_ARCH_ARM
#else
#define OP_ARCH_OTHER
#endif

enum { OP_LONGEST_INSTRUCTION = 16, OP_DETOUR_SIZE = 64, OP_CALL_ARGUMENTS = 6 };

/* The general registers, in the layout of PTRACE_GETREGSET with NT_PRSTATUS. */
struct op_registers {
	unsigned long words[34];
	size_t size;
};

struct op_code {
	uint8_t bytes[4];
	size_t size;
};

struct op_arch {
	unsigned machine; /* the ELF e_machine; EM_NONE if triggers are not supported */
	unsigned long mode_bit; /* the address bit that selects Thumb code, or 0 */
	unsigned long trap_advance; /* how far past a breakpoint the pc is when it has trapped */
	unsigned long call_push; /* how many bytes a call puts on the stack */
	struct op_code system_call;

	/* Indexes into op_registers.words. */
	int pc;
	int sp;
	int link; /* the link register, used only if call_push is 0 */
	int first_argument; /* of a function call */
	int call_number; /* takes the number of a system call to make */
	int current_call; /* holds the number of the system call in progress */
	int call_arguments[OP_CALL_ARGUMENTS];
	int call_result;
};

extern const struct op_arch op_arch;

struct op_instruction {
	unsigned long address;
	uint8_t bytes[OP_LONGEST_INSTRUCTION]; /* the instruction and the bytes after it */
	/* At a function's entry or a return address, where scratch registers are free. */
	bool is_at_call;
};

unsigned long op_arch_pc(const struct op_registers *registers);
void op_arch_set_pc(struct op_registers *registers, unsigned long address);
struct op_code op_arch_breakpoint(unsigned long address);

/* Returns the length in bytes, or 0 if the instruction cannot be decoded. */
size_t op_arch_length(const struct op_instruction *instruction);

/* Emulates an instruction that cannot run elsewhere, such as a branch. False for any other. */
bool op_arch_emulate(const struct op_instruction *instruction, int memory_fd,
		     struct op_registers *registers);

/*
 * For an instruction that is not emulated, generates a detour: code that has the same effect when
 * it runs at place, and then jumps back. Returns false if the instruction cannot be relocated, or
 * place is out of its reach.
 */
bool op_arch_detour(const struct op_instruction *instruction, int memory_fd, unsigned long place,
		    struct op_buffer *code);

#endif
