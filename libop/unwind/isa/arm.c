/*
 * The A32 instruction set, by chapter A5 of the ARMv7-A architecture reference manual.
 *
 * Any instruction can have a condition. A run of instructions with the same one is decoded as a
 * branch over the run, followed by the run itself at addresses that have CONDITION_HOLDS set.
 */
#include "libop/unwind/isa/arm_shared.h"

enum { IS_THUMB = 1, CONDITION_HOLDS = 2, ALWAYS = 14, UNCONDITIONAL = 15, LONGEST_RUN = 8 };

static unsigned condition_of(uint32_t word)
{
	return op_field(word, 31, 28);
}

static unsigned rn(uint32_t word)
{
	return op_field(word, 19, 16);
}

static unsigned rd(uint32_t word)
{
	return op_field(word, 15, 12);
}

static uint64_t branch_target(uint32_t word, uint64_t pc)
{
	return pc + OP_ARM_WORD * (uint64_t)op_signed_field(word, 23, 0);
}

static int64_t signed_immediate(uint32_t word)
{
	return (int32_t)op_rotated_immediate(word);
}

static void decode_data_processing(uint32_t word, struct op_decoded_instruction *instruction)
{
	enum { SUB = 2, ADD = 4, FIRST_TEST = 8, LAST_TEST = 11, MOV = 13 };
	unsigned operation = op_field(word, 24, 21);
	bool has_immediate = op_flag(word, 25);
	bool has_plain_register = !has_immediate && !op_field(word, 11, 4);
	bool is_sum = operation == ADD || operation == SUB;
	int64_t immediate = signed_immediate(word);

	if (has_immediate && is_sum)
		op_arm_set(instruction, rd(word), rn(word),
			   operation == ADD ? immediate : -immediate);
	else if (has_immediate && operation == MOV)
		op_arm_set(instruction, rd(word), OP_ZERO, immediate);
	else if (has_plain_register && is_sum)
		op_arm_sum(instruction, rd(word), rn(word), operation == SUB, op_field(word, 3, 0));
	else if (has_plain_register && operation == MOV)
		op_arm_set(instruction, rd(word), op_field(word, 3, 0), 0);
	else if (operation < FIRST_TEST || operation > LAST_TEST)
		op_arm_clobber(instruction, rd(word));
}

static struct op_arm_transfer transfer_of(uint32_t word, uint32_t distance)
{
	return (struct op_arm_transfer){
		.registers = { rd(word), (rd(word) + 1) % (OP_ARM_PC + 1) },
		.count = 1,
		.is_load = op_flag(word, 20),
		.base = rn(word),
		.offset = op_flag(word, 23) ? (int64_t)distance : -(int64_t)distance,
		.adds_first = op_flag(word, 24),
		.writes_back = !op_flag(word, 24) || op_flag(word, 21),
	};
}

/* Halfwords, signed bytes and doublewords. */
static void decode_extra_transfer(uint32_t word, uint64_t pc,
				  struct op_decoded_instruction *instruction)
{
	enum { LDRD = 2 };
	struct op_arm_transfer transfer =
		transfer_of(word, op_field(word, 11, 8) << 4 | op_field(word, 3, 0));

	if (!transfer.is_load && op_field(word, 6, 5) >= LDRD) {
		transfer.count = 2;
		transfer.is_load = op_field(word, 6, 5) == LDRD;
		transfer.moves_words = op_flag(word, 22);
	}
	op_arm_add_transfer(&transfer, pc, instruction);
}

/* The instructions whose bits 27 and 26 are zero. */
static void decode_computation(uint32_t word, uint64_t pc,
			       struct op_decoded_instruction *instruction)
{
	if ((word & 0x0ffffff0) == 0x012fff10) /* BX */
		op_arm_set(instruction, OP_ARM_PC, op_field(word, 3, 0), 0);
	else if ((word & 0x0ffffff0) == 0x012fff30) /* BLX */
		instruction->flow = OP_FLOW_INDIRECT_CALL;
	else if ((word & 0x0ff000f0) == 0x01200070) /* BKPT */
		instruction->flow = OP_FLOW_TRAP;
	else if ((word & 0x0ff00000) == 0x03000000) /* MOVW */
		op_arm_set(instruction, rd(word), OP_ZERO, rn(word) << 12 | op_field(word, 11, 0));
	else if ((word & 0x0ff00000) == 0x03400000) /* MOVT */
		op_arm_clobber(instruction, rd(word));
	else if ((word & 0x0e0000f0) == 0x00000090) /* multiplications; exclusive accesses */
		op_arm_clobber(instruction, op_flag(word, 24) ? rd(word) : rn(word));
	else if ((word & 0x0e000090) == 0x00000090)
		decode_extra_transfer(word, pc, instruction);
	else
		decode_data_processing(word, instruction);
	instruction->is_padding = word == 0xe320f000 || word == 0xe1a00000; /* NOP, old and new */
}

/* These include BFC, with which clang aligns the stack pointer. */
static void decode_media(uint32_t word, struct op_decoded_instruction *instruction)
{
	bool is_multiply_or_divide = (word & 0x0f800000) == 0x07000000;
	unsigned written = is_multiply_or_divide ? op_field(word, 19, 16) : rd(word);

	if (written != OP_ARM_PC)
		op_arm_clobber(instruction, written);
}

static void decode_ignoring_condition(uint32_t word, uint64_t pc,
				      struct op_decoded_instruction *instruction)
{
	if ((word & 0x0c000000) == 0) {
		decode_computation(word, pc, instruction);
	} else if ((word & 0x0ff000f0) == 0x07f000f0) { /* UDF */
		instruction->flow = OP_FLOW_TRAP;
	} else if ((word & 0x0e000010) == 0x06000010) {
		decode_media(word, instruction);
	} else if ((word & 0x0c000000) == 0x04000000) { /* words and bytes */
		struct op_arm_transfer transfer = transfer_of(word, op_field(word, 11, 0));

		transfer.moves_words = !op_flag(word, 25) && !op_flag(word, 22);
		op_arm_add_transfer(&transfer, pc, instruction);
	} else if ((word & 0x0e000000) == 0x08000000) {
		op_arm_decode_multiple(word, instruction);
	} else if ((word & 0x0e000000) == 0x0a000000) { /* B, BL */
		op_set_flow(instruction, op_flag(word, 24) ? OP_FLOW_CALL : OP_FLOW_JUMP,
			    branch_target(word, pc));
	} else if ((word & 0x0e000000) == 0x0c000000) {
		op_arm_decode_coprocessor_transfer(word, pc, instruction);
	} else if ((word & 0x0f000000) == 0x0f000000) { /* SVC */
		instruction->flow = OP_FLOW_SYSTEM_CALL;
	}
}

static void decode_unconditional(uint32_t word, uint64_t pc,
				 struct op_decoded_instruction *instruction)
{
	if ((word & 0xfe000000) == 0xfa000000) /* BLX */
		op_set_flow(instruction, OP_FLOW_CALL,
			    branch_target(word, pc) + (op_flag(word, 24) ? 2 : 0) + IS_THUMB);
	else if ((word & 0xff100000) == 0xf4000000)
		op_arm_decode_vector_transfer(word, instruction);
}

/* How many of the next instructions have this condition. */
static uint64_t length_of_run(struct op_cursor bytes, unsigned condition)
{
	uint64_t count = 0;

	while (count < LONGEST_RUN && bytes.left >= OP_ARM_WORD &&
	       condition_of((uint32_t)op_cursor_fixed(&bytes, OP_ARM_WORD)) == condition)
		count++;
	return count;
}

bool op_decode_arm(struct op_cursor bytes, uint64_t address,
		   struct op_decoded_instruction *instruction)
{
	if (address & IS_THUMB)
		return op_decode_thumb(bytes, address, instruction);

	uint32_t word = (uint32_t)op_cursor_fixed(&bytes, OP_ARM_WORD);
	uint64_t start = address & ~(uint64_t)CONDITION_HOLDS;
	uint64_t pc = start + 2 * (uint64_t)OP_ARM_WORD;
	unsigned condition = condition_of(word);
	uint64_t followers = condition < ALWAYS ? length_of_run(bytes, condition) : 0;

	instruction->next = start + OP_ARM_WORD;
	if (condition == UNCONDITIONAL) {
		decode_unconditional(word, pc, instruction);
	} else if (condition == ALWAYS || (address & CONDITION_HOLDS)) {
		decode_ignoring_condition(word, pc, instruction);
		if (followers && instruction->flow == OP_FLOW_NEXT)
			instruction->next |= CONDITION_HOLDS;
	} else {
		op_set_flow(instruction, OP_FLOW_BRANCH,
			    instruction->next + followers * OP_ARM_WORD);
		instruction->next = start | CONDITION_HOLDS;
	}

	/* A word of zeros is in practice data, and also what a failed read gives. */
	return word != 0;
}
