/* The A64 instruction set, by the encoding index of the Arm architecture reference manual. */
#include "libop/unwind/isa/effects.h"

/* In an instruction, register 31 is the stack pointer in some places and zero in the others. */
enum { LINK_REGISTER = 30, SP_OR_ZERO = 31 };

/* As loads and stores encode it. */
enum indexing { POST_INDEXED = 1, NOT_INDEXED = 2, PRE_INDEXED = 3 };

static unsigned rd(uint32_t word)
{
	return op_field(word, 4, 0);
}

static unsigned rn(uint32_t word)
{
	return op_field(word, 9, 5);
}

static unsigned as_source(unsigned number)
{
	return number == SP_OR_ZERO ? OP_ZERO : number;
}

static unsigned as_result(unsigned number)
{
	return number == SP_OR_ZERO ? OP_TEMPORARY : number;
}

static void decode_register_branch(uint32_t word, struct op_decoded_instruction *instruction)
{
	enum { BR, BLR, RET };
	unsigned operation = op_field(word, 23, 21);

	/* RETAA and RETAB have all ones for a register. */
	unsigned number = rn(word) == SP_OR_ZERO ? LINK_REGISTER : rn(word);

	if (operation == BLR) {
		instruction->flow = OP_FLOW_INDIRECT_CALL;
	} else if (operation == RET || (operation == BR && number == LINK_REGISTER)) {
		instruction->flow = OP_FLOW_RETURN;
		op_add_set(instruction, OP_DESTINATION, number, 0);
	} else {
		instruction->flow = operation == BR ? OP_FLOW_INDIRECT_JUMP : OP_FLOW_TRAP;
	}
}

static void decode_flow(uint32_t word, uint64_t address, struct op_decoded_instruction *instruction)
{
	if ((word & 0x7c000000) == 0x14000000) /* B, BL */
		op_set_flow(instruction, op_flag(word, 31) ? OP_FLOW_CALL : OP_FLOW_JUMP,
			    address + 4 * (uint64_t)op_signed_field(word, 25, 0));
	else if ((word & 0xff000000) == 0x54000000 || /* B.cond */
		 (word & 0x7e000000) == 0x34000000) /* CBZ, CBNZ */
		op_set_flow(instruction, OP_FLOW_BRANCH,
			    address + 4 * (uint64_t)op_signed_field(word, 23, 5));
	else if ((word & 0x7e000000) == 0x36000000) /* TBZ, TBNZ */
		op_set_flow(instruction, OP_FLOW_BRANCH,
			    address + 4 * (uint64_t)op_signed_field(word, 18, 5));
	else if ((word & 0xfe000000) == 0xd6000000)
		decode_register_branch(word, instruction);
	else if ((word & 0xffe0001f) == 0xd4000001) /* SVC */
		instruction->flow = OP_FLOW_SYSTEM_CALL;
	else if ((word & 0xff000000) == 0xd4000000) /* BRK and the like */
		instruction->flow = OP_FLOW_TRAP;
	instruction->is_padding = word == 0xd503201f; /* NOP */
}

/* Additions that set the flags cannot write to the stack pointer. */
static unsigned result_of_addition(uint32_t word)
{
	return op_flag(word, 29) ? as_result(rd(word)) : rd(word);
}

static void decode_with_immediate(uint32_t word, struct op_decoded_instruction *instruction)
{
	if ((word & 0x9f800000) == 0x91000000) { /* ADD, SUB */
		int64_t amount = (int64_t)op_field(word, 21, 10) << (op_flag(word, 22) ? 12 : 0);

		op_add_set(instruction, result_of_addition(word), rn(word),
			   op_flag(word, 30) ? -amount : amount);
	} else if ((word & 0x7fc00000) == 0x52800000) { /* MOVZ, to the low 32 bits */
		op_add_set(instruction, as_result(rd(word)), OP_ZERO,
			   (int64_t)op_field(word, 20, 5) << (op_flag(word, 21) ? 16 : 0));
	} else if ((word & 0x7f800000) == 0x12000000) { /* AND, which realigns the stack */
		op_add_clobber(instruction, rd(word));
	} else {
		op_add_clobber(instruction, as_result(rd(word)));
	}
}

static void decode_with_registers(uint32_t word, struct op_decoded_instruction *instruction)
{
	unsigned rm = as_source(op_field(word, 20, 16));
	bool is_comparison = (word & 0x1fe00000) == 0x1a400000; /* CCMP, CCMN */
	bool changes_signature = (word & 0xffff0000) == 0xdac10000; /* PACIA and the like */

	if ((word & 0xffe0ffe0) == 0xaa0003e0) /* MOV */
		op_add_set(instruction, as_result(rd(word)), rm, 0);
	else if ((word & 0x9fe0fc00) == 0x8b206000) /* ADD, SUB, with a whole extended register */
		op_add_sum(instruction, result_of_addition(word), rn(word), op_flag(word, 30), rm);
	else if ((word & 0x1fe00000) == 0x0b200000) /* the same, with a part or a shift */
		op_add_clobber(instruction, result_of_addition(word));
	else if (!is_comparison && !changes_signature)
		op_add_clobber(instruction, as_result(rd(word)));
}

struct transfer {
	unsigned registers[2];
	unsigned count;
	bool is_load;
	bool moves_words; /* whole general registers */
	enum indexing indexing;
	int64_t offset;
};

static void add_transfer(uint32_t word, const struct transfer *transfer,
			 struct op_decoded_instruction *instruction)
{
	bool is_vector = op_flag(word, 26);

	op_add_set(instruction, OP_TEMPORARY, rn(word),
		   transfer->indexing == POST_INDEXED ? 0 : transfer->offset);
	if (transfer->indexing == POST_INDEXED || transfer->indexing == PRE_INDEXED)
		op_add_set(instruction, rn(word), rn(word), transfer->offset);
	for (unsigned i = 0; !is_vector && i < transfer->count; i++) {
		unsigned number = transfer->registers[i];

		if (transfer->is_load && number == SP_OR_ZERO)
			continue;
		if (transfer->moves_words)
			op_add_transfer(instruction, transfer->is_load, as_source(number),
					OP_TEMPORARY, (int64_t)sizeof(uint64_t) * i);
		else if (transfer->is_load)
			op_add_clobber(instruction, number);
	}
}

static void decode_pair(uint32_t word, struct op_decoded_instruction *instruction)
{
	unsigned size = op_field(word, 31, 30);
	unsigned scale = 2 + (op_flag(word, 26) ? size : size / 2);

	add_transfer(word,
		     &(struct transfer){ .registers = { rd(word), op_field(word, 14, 10) },
					 .count = 2,
					 .is_load = op_flag(word, 22),
					 .moves_words = size == 2,
					 .indexing = op_field(word, 24, 23),
					 .offset = op_signed_field(word, 21, 15) * (1 << scale) },
		     instruction);
}

static void decode_single(uint32_t word, struct op_decoded_instruction *instruction)
{
	enum { STORE, LOAD, PREFETCH, DOUBLEWORD = 3 };
	unsigned size = op_field(word, 31, 30);
	unsigned operation = op_field(word, 23, 22);
	struct transfer transfer = { .registers = { rd(word) },
				     .count = size != DOUBLEWORD || operation != PREFETCH,
				     .is_load = operation != STORE,
				     .moves_words = size == DOUBLEWORD && operation <= LOAD,
				     .indexing = NOT_INDEXED };

	if (op_flag(word, 24)) {
		transfer.offset = (int64_t)op_field(word, 21, 10) << size;
	} else if (!op_flag(word, 21)) {
		transfer.indexing = op_field(word, 11, 10);
		transfer.offset = op_signed_field(word, 20, 12);
	} else { /* with a register for an offset, or atomic */
		transfer.moves_words = false;
	}
	add_transfer(word, &transfer, instruction);
}

bool op_decode_arm64(struct op_cursor bytes, uint64_t address,
		     struct op_decoded_instruction *instruction)
{
	uint32_t word = (uint32_t)op_cursor_fixed(&bytes, sizeof(word));

	instruction->next = address + sizeof(word);
	if ((word & 0x1c000000) == 0x14000000)
		decode_flow(word, address, instruction);
	else if ((word & 0x1c000000) == 0x10000000)
		decode_with_immediate(word, instruction);
	else if ((word & 0x0e000000) == 0x0a000000)
		decode_with_registers(word, instruction);
	else if ((word & 0x3a000000) == 0x28000000)
		decode_pair(word, instruction);
	else if ((word & 0x3a000000) == 0x38000000)
		decode_single(word, instruction);
	else if ((word & 0xbe800000) == 0x0c800000) /* LD1 and the like, post-indexed */
		op_add_clobber(instruction, rn(word));
	else if ((word & 0xffe0f800) == 0x04205000) /* ADDVL */
		op_add_clobber(instruction, rd(word));

	/* Zeros in the upper half are UDF, and also what a failed read gives. */
	return word >> 16 && address % sizeof(word) == 0;
}
