/*
 * The Thumb instruction set, by chapter A6 of the ARMv7-A architecture reference manual. An IT
 * instruction is decoded as a branch over its block, and those in the block as unconditional.
 */
#include "libop/unwind/isa/arm_shared.h"

enum { IS_THUMB = 1, HALFWORD = 2, FIRST_OF_TWO_HALVES = 0xe800 };

struct thumb {
	struct op_decoded_instruction *instruction;
	struct op_cursor following; /* the bytes after it */
	uint64_t pc; /* as the instruction reads it */
};

static void set_flow(const struct thumb *thumb, enum op_flow flow, int64_t halfwords)
{
	op_set_flow(thumb->instruction, flow,
		    thumb->pc + HALFWORD * (uint64_t)halfwords + IS_THUMB);
}

static void transfer_word(const struct thumb *thumb, bool is_load, unsigned number, unsigned base,
			  uint32_t words)
{
	const struct op_arm_transfer transfer = { .registers = { number },
						  .count = 1,
						  .is_load = is_load,
						  .moves_words = true,
						  .base = base,
						  .offset = (int64_t)words * OP_ARM_WORD,
						  .adds_first = true };

	op_arm_add_transfer(&transfer, thumb->pc, thumb->instruction);
}

static void decode_it(const struct thumb *thumb, uint32_t mask)
{
	struct op_cursor block = thumb->following;
	uint64_t end = thumb->instruction->next;

	for (int left = 4 - __builtin_ctz(mask); left > 0; left--) {
		bool is_wide = op_cursor_fixed(&block, HALFWORD) >= FIRST_OF_TWO_HALVES;

		op_cursor_take(&block, is_wide ? HALFWORD : 0);
		end += is_wide ? 2 * HALFWORD : HALFWORD;
	}
	op_set_flow(thumb->instruction, OP_FLOW_BRANCH, end);
}

static void decode_miscellaneous(const struct thumb *thumb, uint32_t half)
{
	/* The A32 encodings of PUSH and POP, without their registers. */
	const uint32_t push = 0xe92d0000;
	const uint32_t pop = 0xe8bd0000;
	struct op_decoded_instruction *instruction = thumb->instruction;
	uint32_t list = op_field(half, 7, 0);
	uint32_t ninth = op_field(half, 8, 8);

	if ((half & 0xff00) == 0xb000) /* ADD SP, SUB SP */
		op_arm_set(instruction, OP_ARM_SP, OP_ARM_SP,
			   (int64_t)op_field(half, 6, 0) * OP_ARM_WORD *
				   (op_flag(half, 7) ? -1 : 1));
	else if ((half & 0xf500) == 0xb100) /* CBZ, CBNZ */
		set_flow(thumb, OP_FLOW_BRANCH, op_field(half, 9, 9) << 5 | op_field(half, 7, 3));
	else if ((half & 0xfe00) == 0xb400)
		op_arm_decode_multiple(push | ninth << OP_ARM_LR | list, instruction);
	else if ((half & 0xfe00) == 0xbc00)
		op_arm_decode_multiple(pop | ninth << OP_ARM_PC | list, instruction);
	else if ((half & 0xf700) == 0xb200) /* extensions and reversals */
		op_arm_clobber(instruction, op_field(half, 2, 0));
	else if ((half & 0xff00) == 0xbe00) /* BKPT */
		instruction->flow = OP_FLOW_TRAP;
	else if ((half & 0xff00) == 0xbf00 && op_field(half, 3, 0))
		decode_it(thumb, op_field(half, 3, 0));
	instruction->is_padding = half == 0xbf00;
}

static void decode_high_registers(const struct thumb *thumb, uint32_t half)
{
	enum { ADD, CMP, MOV, BRANCH };
	struct op_decoded_instruction *instruction = thumb->instruction;
	unsigned rd = op_field(half, 7, 7) << 3 | op_field(half, 2, 0);
	unsigned rm = op_field(half, 6, 3);
	unsigned operation = op_field(half, 9, 8);

	if (operation == ADD)
		op_arm_sum(instruction, rd, rd, false, rm);
	else if (operation == MOV)
		op_arm_set(instruction, rd, rm, 0);
	else if (operation == BRANCH && op_flag(half, 7))
		instruction->flow = OP_FLOW_INDIRECT_CALL;
	else if (operation == BRANCH && rm == OP_ARM_PC) /* to the A32 code that follows */
		op_set_flow(instruction, OP_FLOW_JUMP, thumb->pc - thumb->pc % OP_ARM_WORD);
	else if (operation == BRANCH)
		op_arm_set(instruction, OP_ARM_PC, rm, 0);
	instruction->is_padding = operation == MOV && rd == rm;
}

/* LDM and STM, which always write their base back unless they load it. */
static void decode_narrow_multiple(const struct thumb *thumb, uint32_t half)
{
	const uint32_t store_upwards = 0xe8a00000;

	op_arm_decode_multiple(store_upwards | op_field(half, 11, 11) << 20 |
				       op_field(half, 10, 8) << 16 | op_field(half, 7, 0),
			       thumb->instruction);
}

static void decode_narrow(const struct thumb *thumb, uint32_t half)
{
	struct op_decoded_instruction *instruction = thumb->instruction;
	unsigned low = op_field(half, 2, 0);
	unsigned middle = op_field(half, 5, 3);
	unsigned high = op_field(half, 10, 8);
	uint32_t byte = op_field(half, 7, 0);
	bool is_load = op_flag(half, 11);

	switch (half) {
	case 0x0040 ... 0x1bff: /* shifts, and sums of registers */
	case 0x4000 ... 0x41ff: /* other operations on two registers */
	case 0x4240 ... 0x427f:
	case 0x4300 ... 0x43ff:
	case 0x5600 ... 0x5fff: /* loads with a register for an offset */
	case 0x7800 ... 0x7fff: /* LDRB */
	case 0x8800 ... 0x8fff: /* LDRH */
		op_arm_clobber(instruction, low);
		break;
	case 0x0000 ... 0x003f: /* MOVS */
		op_arm_set(instruction, low, middle, 0);
		break;
	case 0x1c00 ... 0x1fff: /* ADDS, SUBS */
		op_arm_set(instruction, low, middle,
			   (int64_t)op_field(half, 8, 6) * (op_flag(half, 9) ? -1 : 1));
		break;
	case 0x2000 ... 0x27ff: /* MOVS */
		op_arm_set(instruction, high, OP_ZERO, byte);
		break;
	case 0x3000 ... 0x3fff: /* ADDS, SUBS */
		op_arm_set(instruction, high, high, (int64_t)byte * (op_flag(half, 11) ? -1 : 1));
		break;
	case 0x4400 ... 0x47ff:
		decode_high_registers(thumb, half);
		break;
	case 0x4800 ... 0x4fff: /* LDR of a literal */
		transfer_word(thumb, true, high, OP_ARM_PC, byte);
		break;
	case 0x6000 ... 0x6fff: /* STR, LDR */
		transfer_word(thumb, is_load, low, middle, op_field(half, 10, 6));
		break;
	case 0x9000 ... 0x9fff:
		transfer_word(thumb, is_load, high, OP_ARM_SP, byte);
		break;
	case 0xa000 ... 0xafff: /* ADR, ADD */
		op_arm_set(instruction, high, op_flag(half, 11) ? OP_ARM_SP : OP_ARM_PC,
			   (int64_t)byte * OP_ARM_WORD);
		break;
	case 0xb000 ... 0xbfff:
		decode_miscellaneous(thumb, half);
		break;
	case 0xc000 ... 0xcfff:
		decode_narrow_multiple(thumb, half);
		break;
	case 0xd000 ... 0xddff:
		set_flow(thumb, OP_FLOW_BRANCH, op_signed_field(half, 7, 0));
		break;
	case 0xde00 ... 0xdfff: /* UDF, SVC */
		instruction->flow = op_flag(half, 8) ? OP_FLOW_SYSTEM_CALL : OP_FLOW_TRAP;
		break;
	case 0xe000 ... 0xe7ff:
		set_flow(thumb, OP_FLOW_JUMP, op_signed_field(half, 10, 0));
		break;
	default:
		break;
	}
}

/* From here on, a word has an instruction's first halfword in its upper half. */
static unsigned rn(uint32_t word)
{
	return op_field(word, 19, 16);
}

static unsigned rd(uint32_t word)
{
	return op_field(word, 11, 8);
}

static void decode_wide_branch(const struct thumb *thumb, uint32_t word)
{
	enum { FIRST_THAT_IS_NO_CONDITION = 14 };
	uint32_t sign = op_field(word, 26, 26);
	uint32_t j1 = op_field(word, 13, 13);
	uint32_t j2 = op_field(word, 11, 11);
	uint32_t near = sign << 19 | j2 << 18 | j1 << 17 | op_field(word, 21, 16) << 11 |
			op_field(word, 10, 0);
	uint32_t far = sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 |
		       op_field(word, 25, 16) << 11 | op_field(word, 10, 0);
	bool links = op_flag(word, 14);
	bool stays_in_thumb = op_flag(word, 12);

	if (links || stays_in_thumb)
		set_flow(thumb, links ? OP_FLOW_CALL : OP_FLOW_JUMP, op_signed_field(far, 23, 0));
	else if (op_field(word, 25, 22) < FIRST_THAT_IS_NO_CONDITION)
		set_flow(thumb, OP_FLOW_BRANCH, op_signed_field(near, 19, 0));
	else if ((word & 0xfff0f000) == 0xf7f0a000) /* UDF */
		thumb->instruction->flow = OP_FLOW_TRAP;
	if (links && !stays_in_thumb)
		thumb->instruction->target -= thumb->instruction->target % OP_ARM_WORD;
	thumb->instruction->is_padding = word == 0xf3af8000;
}

static int64_t expand_immediate(uint32_t encoded)
{
	static const uint32_t repetitions[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	uint32_t rotated = 0x80 | op_field(encoded, 6, 0);
	unsigned rotation = op_field(encoded, 11, 7);

	if (!op_field(encoded, 11, 10))
		return (int32_t)(op_field(encoded, 7, 0) * repetitions[op_field(encoded, 9, 8)]);
	return (int32_t)(rotated >> rotation | rotated << (32 - rotation));
}

/* The operations with a modified immediate or a shifted register. ORR with pc is MOV. */
enum { ORR = 2, ADD = 8, SUB = 13 };

static void decode_with_immediate(const struct thumb *thumb, uint32_t word)
{
	enum { ADDW = 0, MOVW = 2, SUBW = 5 };
	struct op_decoded_instruction *instruction = thumb->instruction;
	uint32_t encoded =
		op_field(word, 26, 26) << 11 | op_field(word, 14, 12) << 8 | op_field(word, 7, 0);
	bool is_plain = op_flag(word, 25);
	int64_t immediate = is_plain ? encoded : expand_immediate(encoded);
	unsigned operation = op_field(word, 24, 21);

	if (operation == (is_plain ? ADDW : ADD))
		op_arm_set(instruction, rd(word), rn(word), immediate);
	else if (operation == (is_plain ? SUBW : SUB))
		op_arm_set(instruction, rd(word), rn(word), -immediate);
	else if (is_plain && operation == MOVW)
		op_arm_set(instruction, rd(word), OP_ZERO, rn(word) << 12 | encoded);
	else if (!is_plain && operation == ORR && rn(word) == OP_ARM_PC)
		op_arm_set(instruction, rd(word), OP_ZERO, immediate);
	else
		op_arm_clobber(instruction, rd(word));
}

static void decode_with_register(const struct thumb *thumb, uint32_t word)
{
	unsigned operation = op_field(word, 24, 21);
	unsigned rm = op_field(word, 3, 0);
	bool is_shifted = op_field(word, 14, 12) || op_field(word, 7, 4);

	if (!is_shifted && (operation == ADD || operation == SUB))
		op_arm_sum(thumb->instruction, rd(word), rn(word), operation == SUB, rm);
	else if (!is_shifted && operation == ORR && rn(word) == OP_ARM_PC)
		op_arm_set(thumb->instruction, rd(word), rm, 0);
	else
		op_arm_clobber(thumb->instruction, rd(word));
}

/* A table of TBB or TBH follows its instruction, and ends where the nearest of its cases begins. */
static void decode_table_branch(const struct thumb *thumb, uint32_t word)
{
	struct op_cursor table = thumb->following;
	size_t entry_size = op_flag(word, 4) ? HALFWORD : 1;
	uint64_t size = 0;

	thumb->instruction->flow = OP_FLOW_INDIRECT_JUMP;
	if (rn(word) != OP_ARM_PC)
		return;
	for (uint64_t nearest = UINT64_MAX; size < nearest && table.left; size += entry_size) {
		uint64_t distance = HALFWORD * op_cursor_fixed(&table, entry_size);

		if (distance > size)
			nearest = OP_MIN(nearest, distance);
	}
	thumb->instruction->next += size + size % HALFWORD;
}

static void decode_double(const struct thumb *thumb, uint32_t word)
{
	int64_t distance = (int64_t)op_field(word, 7, 0) * OP_ARM_WORD;
	const struct op_arm_transfer transfer = {
		.registers = { op_field(word, 15, 12), rd(word) },
		.count = 2,
		.is_load = op_flag(word, 20),
		.moves_words = true,
		.base = rn(word),
		.offset = op_flag(word, 23) ? distance : -distance,
		.adds_first = op_flag(word, 24),
		.writes_back = op_flag(word, 21),
	};

	/* With neither flag, it is an exclusive access. */
	if (transfer.adds_first || transfer.writes_back)
		op_arm_add_transfer(&transfer, thumb->pc, thumb->instruction);
}

static void decode_single(const struct thumb *thumb, uint32_t word)
{
	enum { SIZE_OF_WORD = 2 };
	bool is_word = op_field(word, 22, 21) == SIZE_OF_WORD;
	struct op_arm_transfer transfer = { .registers = { op_field(word, 15, 12) },
					    .count = 1,
					    .is_load = op_flag(word, 20),
					    .moves_words = is_word,
					    .base = rn(word),
					    .adds_first = true };

	if (!is_word && transfer.registers[0] == OP_ARM_PC) /* PLD */
		return;
	if (op_flag(word, 23) || transfer.base == OP_ARM_PC) {
		transfer.offset = (int64_t)op_field(word, 11, 0) * (op_flag(word, 23) ? 1 : -1);
	} else if (op_flag(word, 11)) {
		transfer.offset = (int64_t)op_field(word, 7, 0) * (op_flag(word, 9) ? 1 : -1);
		transfer.adds_first = op_flag(word, 10);
		transfer.writes_back = op_flag(word, 8);
	} else { /* with a register for an offset */
		transfer.moves_words = false;
	}
	op_arm_add_transfer(&transfer, thumb->pc, thumb->instruction);
}

static void decode_wide(const struct thumb *thumb, uint32_t word)
{
	/* An operation whose result would go to the program counter only sets the flags. */
	bool has_result = rd(word) != OP_ARM_PC;

	if ((word & 0xfe400000) == 0xe8000000)
		op_arm_decode_multiple(word, thumb->instruction);
	else if ((word & 0xfff0ffe0) == 0xe8d0f000)
		decode_table_branch(thumb, word);
	else if ((word & 0xfe400000) == 0xe8400000)
		decode_double(thumb, word);
	else if ((word & 0xfe000000) == 0xea000000 && has_result)
		decode_with_register(thumb, word);
	else if ((word & 0xfe000000) == 0xec000000)
		op_arm_decode_coprocessor_transfer(word, thumb->pc, thumb->instruction);
	else if ((word & 0xf8008000) == 0xf0008000)
		decode_wide_branch(thumb, word);
	else if ((word & 0xf8008000) == 0xf0000000 && has_result)
		decode_with_immediate(thumb, word);
	else if ((word & 0xff100000) == 0xf9000000)
		op_arm_decode_vector_transfer(word, thumb->instruction);
	else if ((word & 0xfe000000) == 0xf8000000)
		decode_single(thumb, word);
	else if ((word & 0xfe000000) == 0xfa000000 && has_result) /* shifts, multiplications */
		op_arm_clobber(thumb->instruction, rd(word));
}

bool op_decode_thumb(struct op_cursor bytes, uint64_t address,
		     struct op_decoded_instruction *instruction)
{
	uint32_t first = (uint32_t)op_cursor_fixed(&bytes, HALFWORD);
	bool is_wide = first >= FIRST_OF_TWO_HALVES;
	uint32_t second = is_wide ? (uint32_t)op_cursor_fixed(&bytes, HALFWORD) : 0;
	const struct thumb thumb = { instruction, bytes, address - IS_THUMB + OP_ARM_WORD };

	instruction->next = address + (is_wide ? 2 * HALFWORD : HALFWORD);
	if (is_wide)
		decode_wide(&thumb, first << 16 | second);
	else
		decode_narrow(&thumb, first);

	/* A halfword of zeros is in practice data. */
	return first != 0 && !bytes.failed;
}
