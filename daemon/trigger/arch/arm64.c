#include "daemon/trigger/arch/arch.h"

#ifdef OP_ARCH_ARM64
#include <elf.h>

#include "daemon/trigger/arch/arm_common.h"

enum { CALL_NUMBER = 8, LINK = 30, SP = 31, PC = 32, STATUS = 33, ZERO_REGISTER = 31 };
enum { WORD = 4, LITERAL_AT = 32 };

#define BRANCH 0x14000000U
#define LOAD_X17_FROM_8_AHEAD 0x58000051U
#define RETURN_TO_X17 0xd65f0220U
#define BRANCH_TYPE_BITS 0xc00UL /* PSTATE.BTYPE, which BTI checks after a branch */

const struct op_arch op_arch = {
	.machine = EM_AARCH64,
	.system_call = { { 0x01, 0x00, 0x00, 0xd4 }, WORD },
	.pc = PC,
	.sp = SP,
	.link = LINK,
	.call_number = CALL_NUMBER,
	.current_call = CALL_NUMBER,
	.call_arguments = { 0, 1, 2, 3, 4, 5 },
};

unsigned long op_arch_pc(const struct op_registers *registers)
{
	return registers->words[PC];
}

void op_arch_set_pc(struct op_registers *registers, unsigned long address)
{
	registers->words[PC] = address;
	registers->words[STATUS] &= ~BRANCH_TYPE_BITS;
}

struct op_code op_arch_breakpoint(unsigned long address)
{
	(void)address;
	return (struct op_code){ { 0x00, 0x00, 0x20, 0xd4 }, WORD };
}

size_t op_arch_length(const struct op_instruction *instruction)
{
	(void)instruction;
	return WORD;
}

static unsigned long read_register(const struct op_registers *registers, unsigned number)
{
	return number == ZERO_REGISTER ? 0 : registers->words[number];
}

/* Computes how far a conditional branch moves the pc. Returns false for any other instruction. */
static bool follow_condition(uint32_t word, const struct op_registers *registers,
			     unsigned long *distance)
{
	unsigned long value = read_register(registers, op_field(word, 4, 0));
	bool wants_nonzero = op_field(word, 24, 24);
	bool is_taken;

	*distance = op_signed_bits(word, 23, 5) * WORD;
	if ((word & 0xff000000) == 0x54000000) { /* b.cond */
		is_taken = op_arm_condition_holds(op_field(word, 3, 0), registers->words[STATUS]);
	} else if ((word & 0x7e000000) == 0x34000000) { /* cbz, cbnz */
		is_taken = ((word >> 31 ? value : (uint32_t)value) != 0) == wants_nonzero;
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		is_taken =
			(value >> (word >> 31 << 5 | op_field(word, 23, 19)) & 1) == wants_nonzero;
		*distance = op_signed_bits(word, 18, 5) * WORD;
	} else {
		return false;
	}
	if (!is_taken)
		*distance = WORD;
	return true;
}

bool op_arch_emulate(const struct op_instruction *instruction, int memory_fd,
		     struct op_registers *registers)
{
	uint32_t word = op_arm_word(instruction);
	unsigned long pc = instruction->address;
	unsigned long distance = WORD;

	(void)memory_fd;
	if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
		unsigned long offset = op_signed_bits(word, 23, 5) << 2 | op_field(word, 30, 29);

		if (op_field(word, 4, 0) != ZERO_REGISTER)
			registers->words[op_field(word, 4, 0)] =
				word >> 31 ? (pc & ~0xfffUL) + (offset << 12) : pc + offset;
	} else if ((word & 0x7c000000) == BRANCH) { /* b, bl */
		distance = op_signed_bits(word, 25, 0) * WORD;
		if (word >> 31)
			registers->words[LINK] = pc + WORD;
	} else if ((word & 0xfffffc1f) == 0xd63f0000) { /* blr */
		distance = read_register(registers, op_field(word, 9, 5)) - pc;
		registers->words[LINK] = pc + WORD;
	} else if (!follow_condition(word, registers, &distance)) {
		return false;
	}
	op_arch_set_pc(registers, pc + distance);
	return true;
}

static bool put_jump_back(const struct op_instruction *instruction, unsigned long place,
			  struct op_buffer *code)
{
	unsigned long distance = instruction->address + WORD - (place + code->count);

	if (op_sign_extend(distance, 28) == distance) {
		op_buffer_put_fixed(code, BRANCH | op_field((uint32_t)distance, 27, 2), WORD);
		return true;
	}
	/*
	 * The target is too far for a branch, so go through x17, which is free at a call boundary.
	 * RET, unlike BR, needs no BTI landing pad.
	 */
	op_buffer_put_fixed(code, LOAD_X17_FROM_8_AHEAD, WORD);
	op_buffer_put_fixed(code, RETURN_TO_X17, WORD);
	op_buffer_put_fixed(code, instruction->address + WORD, 8);
	return instruction->is_at_call && op_field(op_arm_word(instruction), 4, 0) != 17;
}

bool op_arch_detour(const struct op_instruction *instruction, int memory_fd, unsigned long place,
		    struct op_buffer *code)
{
	uint32_t word = op_arm_word(instruction);
	bool loads_literal = (word & 0x3b000000) == 0x18000000;
	bool is_authenticated_call = (word & 0xfefff800) == 0xd63f0800;

	op_buffer_put_fixed(
		code, loads_literal ? (word & 0xff00001f) | LITERAL_AT / WORD << 5 : word, WORD);
	if (is_authenticated_call || !put_jump_back(instruction, place, code))
		return false;
	if (!loads_literal)
		return true;
	while (code->count < LITERAL_AT)
		op_buffer_put_fixed(code, 0, WORD);
	return op_arm_put_literal(code, memory_fd,
				  instruction->address + op_signed_bits(word, 23, 5) * WORD);
}
#endif
