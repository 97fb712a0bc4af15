/*
 * What an instruction does, as far as the search for a function's frame needs it: where it goes
 * next, and how it moves words between the general registers and memory. The decoders model the
 * instructions of prologues and epilogues exactly. Of the other common ones they say only which
 * register gets an unknown value, and the rest seem to do nothing.
 */
#ifndef LIBOP_UNWIND_ISA_INSTRUCTION_H
#define LIBOP_UNWIND_ISA_INSTRUCTION_H

#include "libutil/cursor.h"

/* Registers go by their DWARF numbers. This many cover the general ones of all architectures. */
enum { OP_UNWIND_REGISTERS = 32 };

/* These are used in effects like registers. */
enum {
	OP_DESTINATION = OP_UNWIND_REGISTERS, /* of a return */
	OP_TEMPORARY,
	OP_ZERO,
	OP_UNKNOWN,
	OP_OPERANDS,
};

enum op_flow {
	OP_FLOW_NEXT,
	OP_FLOW_BRANCH, /* to the target or to the next instruction */
	OP_FLOW_JUMP,
	OP_FLOW_INDIRECT_JUMP,
	OP_FLOW_CALL,
	OP_FLOW_INDIRECT_CALL,
	OP_FLOW_RETURN,
	OP_FLOW_SYSTEM_CALL,
	OP_FLOW_TRAP,
};

enum op_effect_kind {
	OP_EFFECT_SET, /* operand = base + offset */
	OP_EFFECT_LOAD, /* operand = the word at base + offset */
	OP_EFFECT_STORE, /* the word at base + offset = operand */
	OP_EFFECT_ADD, /* operand = base + offset * index */
};

struct op_effect {
	uint8_t kind;
	uint8_t operand;
	uint8_t base;
	uint8_t index;
	int32_t offset;
};

/* Enough for Arm's loads and stores of all 16 registers. */
enum { OP_MOST_EFFECTS = 18 };

/* On 32-bit Arm, the low two bits of an address are part of the decoder's state. Bit 0 is Thumb. */
struct op_decoded_instruction {
	enum op_flow flow;
	uint64_t next;
	uint64_t target; /* of a branch, a jump or a call */

	/* Data amid the code that it loads. */
	uint64_t literal;
	uint8_t literal_size;

	uint16_t popped_arguments; /* how many bytes a return takes off the caller's stack */
	bool is_padding;
	uint8_t effect_count;
	struct op_effect effects[OP_MOST_EFFECTS]; /* in the order in which they happen */
};

/* Adds to an instruction that is zero up to its effects. False if the bytes are not understood. */
typedef bool op_instruction_decoder(struct op_cursor bytes, uint64_t address,
				    struct op_decoded_instruction *instruction);

op_instruction_decoder op_decode_x86_64;
op_instruction_decoder op_decode_i386;
op_instruction_decoder op_decode_arm64;
op_instruction_decoder op_decode_arm;

static inline bool op_is_call(const struct op_decoded_instruction *instruction)
{
	return instruction->flow == OP_FLOW_CALL || instruction->flow == OP_FLOW_INDIRECT_CALL;
}

/* Whether the next instruction can run after it, supposing that calls return. */
static inline bool op_falls_through(const struct op_decoded_instruction *instruction)
{
	return instruction->flow == OP_FLOW_NEXT || instruction->flow == OP_FLOW_BRANCH ||
	       instruction->flow == OP_FLOW_SYSTEM_CALL || op_is_call(instruction);
}

static inline bool op_jumps_to_target(const struct op_decoded_instruction *instruction)
{
	return instruction->flow == OP_FLOW_BRANCH || instruction->flow == OP_FLOW_JUMP;
}

#endif
