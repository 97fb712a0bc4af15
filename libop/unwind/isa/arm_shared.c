#include "libop/unwind/isa/arm_shared.h"

static unsigned as_source(unsigned number)
{
	return number == OP_ARM_PC ? OP_UNKNOWN : number;
}

void op_arm_set(struct op_decoded_instruction *instruction, unsigned result, unsigned base,
		int64_t offset)
{
	if (result != OP_ARM_PC) {
		op_add_set(instruction, result, as_source(base), offset);
	} else if (base == OP_ARM_LR && !offset) {
		instruction->flow = OP_FLOW_RETURN;
		op_add_set(instruction, OP_DESTINATION, base, 0);
	} else {
		instruction->flow = OP_FLOW_INDIRECT_JUMP;
	}
}

void op_arm_clobber(struct op_decoded_instruction *instruction, unsigned result)
{
	op_arm_set(instruction, result, OP_UNKNOWN, 0);
}

void op_arm_sum(struct op_decoded_instruction *instruction, unsigned result, unsigned base,
		bool subtracts, unsigned index)
{
	if (result == OP_ARM_PC)
		op_arm_clobber(instruction, result);
	else
		op_add_sum(instruction, result, as_source(base), subtracts, as_source(index));
}

static void transfer_word(struct op_decoded_instruction *instruction, bool is_load, unsigned number,
			  int64_t offset)
{
	if (is_load && number == OP_ARM_PC) {
		instruction->flow = OP_FLOW_RETURN;
		number = OP_DESTINATION;
	}
	op_add_transfer(instruction, is_load, as_source(number), OP_TEMPORARY, offset);
}

static void note_literal(struct op_decoded_instruction *instruction, uint64_t pc, int64_t offset,
			 unsigned words)
{
	instruction->literal = pc - pc % OP_ARM_WORD + (uint64_t)offset;
	instruction->literal_size = (uint8_t)(words * OP_ARM_WORD);
}

void op_arm_add_transfer(const struct op_arm_transfer *transfer, uint64_t pc,
			 struct op_decoded_instruction *instruction)
{
	unsigned base = transfer->base;

	if (base == OP_ARM_PC && transfer->is_load && transfer->moves_words)
		note_literal(instruction, pc, transfer->offset, transfer->count);
	op_add_set(instruction, OP_TEMPORARY, as_source(base),
		   transfer->adds_first ? transfer->offset : 0);
	if (transfer->writes_back && base != OP_ARM_PC)
		op_add_set(instruction, base, transfer->moves_words ? base : OP_UNKNOWN,
			   transfer->offset);
	for (unsigned i = 0; i < transfer->count; i++) {
		unsigned number = transfer->registers[i];

		/* A load of the program counter from anywhere but the stack is a jump. */
		if (transfer->moves_words && (number != OP_ARM_PC || base == OP_ARM_SP))
			transfer_word(instruction, transfer->is_load, number,
				      (int64_t)OP_ARM_WORD * i);
		else if (transfer->is_load)
			op_arm_clobber(instruction, number);
	}
}

void op_arm_decode_multiple(uint32_t word, struct op_decoded_instruction *instruction)
{
	bool moves_first = op_flag(word, 24);
	bool goes_up = op_flag(word, 23);
	unsigned base = as_source(op_field(word, 19, 16));
	int size = OP_ARM_WORD * __builtin_popcount(op_field(word, 15, 0));
	int offset = (goes_up ? 0 : -size) + (moves_first == goes_up ? OP_ARM_WORD : 0);

	op_add_set(instruction, OP_TEMPORARY, base, 0);
	if (op_flag(word, 21) && base != OP_UNKNOWN)
		op_add_set(instruction, base, base, goes_up ? size : -size);
	for (unsigned number = 0; number <= OP_ARM_PC; number++) {
		if (!op_flag(word, number))
			continue;
		transfer_word(instruction, op_flag(word, 20), number, offset);
		offset += OP_ARM_WORD;
	}
}

/* VPUSH, VPOP and VLDR are among these. */
void op_arm_decode_coprocessor_transfer(uint32_t word, uint64_t pc,
					struct op_decoded_instruction *instruction)
{
	unsigned base = op_field(word, 19, 16);
	int64_t offset = (int64_t)op_field(word, 7, 0) * (op_flag(word, 23) ? 1 : -1) * OP_ARM_WORD;
	bool is_double = op_flag(word, 8);

	if (base != OP_ARM_PC && op_flag(word, 21))
		op_add_set(instruction, base, base, offset);
	else if (base == OP_ARM_PC && op_flag(word, 24) && op_flag(word, 20))
		note_literal(instruction, pc, offset, is_double ? 2 : 1);
}

/* VLD1 and the like. They write their base back unless the last field is all ones. */
void op_arm_decode_vector_transfer(uint32_t word, struct op_decoded_instruction *instruction)
{
	unsigned base = op_field(word, 19, 16);

	if (op_field(word, 3, 0) != OP_ARM_PC && base != OP_ARM_PC)
		op_add_clobber(instruction, base);
}
