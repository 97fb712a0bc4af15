/*
 * What triggers need to know of the instruction set that we are built for. On 32-bit ARM, the
 * address of Thumb code is odd here, as it is in a function pointer.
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

/* As PTRACE_GETREGSET gives them. */
struct op_registers {
	unsigned long words[34];
	size_t size;
};

struct op_code {
	uint8_t bytes[4];
	size_t size;
};

struct op_arch {
	unsigned machine; /* ELF's number; EM_NONE where there are no triggers */
	unsigned long mode_bit; /* of an address: it selects an instruction set */
	unsigned long trap_advance; /* how far past a breakpoint the pc is when it has trapped */
	unsigned long call_push; /* how many bytes a call puts on the stack */
	struct op_code system_call;

	/* Indexes of registers. */
	int pc;
	int sp;
	int link; /* if calls push nothing */
	int first_argument; /* of a function */
	int call_number; /* to make a system call */
	int current_call; /* during one */
	int call_arguments[OP_CALL_ARGUMENTS];
	int call_result;
};

extern const struct op_arch op_arch;

struct op_instruction {
	unsigned long address;
	uint8_t bytes[OP_LONGEST_INSTRUCTION]; /* and what follows it */
	bool is_at_call; /* the first of a function, or the first after a call */
};

unsigned long op_arch_pc(const struct op_registers *registers);
void op_arch_set_pc(struct op_registers *registers, unsigned long address);
struct op_code op_arch_breakpoint(unsigned long address);

/* 0 if it is not an instruction that we know. */
size_t op_arch_length(const struct op_instruction *instruction);

/* Does what the instruction would do, if it is of a kind that cannot be run elsewhere. */
bool op_arch_emulate(const struct op_instruction *instruction, int memory_fd,
		     struct op_registers *registers);

/*
 * For the others: code that has the instruction's effect when it runs at place, and then jumps
 * back. False if there is none, or none for that place.
 */
bool op_arch_detour(const struct op_instruction *instruction, int memory_fd, unsigned long place,
		    struct op_buffer *code);

#endif
