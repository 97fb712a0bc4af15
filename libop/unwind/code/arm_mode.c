#include "libop/unwind/code/arm_mode.h"

/* The mode can change between functions, so distant words count for at most MOST_EVIDENCE. */
enum { WORD = 4, WORDS_ON_EACH_SIDE = 32, MOST_EVIDENCE = 16, CONVINCING_EVIDENCE = 24 };

static uint32_t word_at(struct op_text *text, uint64_t address)
{
	struct op_cursor bytes = op_text_at(text, address);

	return (uint32_t)op_cursor_fixed(&bytes, WORD);
}

/* Roughly the base-2 logarithm of how much more often this word's top byte is found in A32 code. */
static int evidence_for_a32(uint32_t word)
{
	uint32_t top_byte = word >> 24;
	uint32_t operation = top_byte & 0xf;

	switch (top_byte) {
	case 0xe1 ... 0xe3: /* unconditional computations, loads and stores */
	case 0xe5:
		return 9;
	case 0xe0:
	case 0xea ... 0xeb: /* B, BL */
		return 3;
	case 0xe4:
	case 0xe6 ... 0xe9:
	case 0xec ... 0xef:
	case 0xf2 ... 0xf5: /* NEON */
	case 0x00: /* data */
	case 0xff:
		return 0;
	case 0xf0 ... 0xf1:
	case 0xf6 ... 0xfe:
		return -4;
	default:
		break;
	}

	/* The same operations, with a condition. */
	if (operation == 0xa)
		return 0;
	return (operation >= 1 && operation <= 3) || operation == 5 ? -1 : -4;
}

static int evidence_from_side(struct op_text *text, uint64_t address, int64_t step)
{
	int evidence = 0;

	for (int64_t words = WORDS_ON_EACH_SIDE; words > 0; words--) {
		evidence += evidence_for_a32(word_at(text, address + (uint64_t)(words * step)));
		evidence = OP_MAX(-MOST_EVIDENCE, OP_MIN(evidence, MOST_EVIDENCE));
	}
	return evidence;
}

/* Whether, as an A32 instruction, it may be its function's last. */
static bool may_end_function(uint32_t word)
{
	bool is_branch = (word & 0xfe000000) == 0xea000000 || (word & 0xfffffff0) == 0xe12fff10;
	bool pops_pc = (word & 0xfe108000) == 0xe8108000;
	bool loads_or_computes_pc = (word & 0xf800f000) == 0xe000f000;

	return is_branch || pops_pc || loads_or_computes_pc;
}

/* A run of instructions with conditions looks like Thumb, but the mode cannot change within it. */
static bool is_reached_from_a32(struct op_text *text, uint64_t address)
{
	bool is_convinced = false;
	int evidence = 0;

	for (uint64_t words = WORDS_ON_EACH_SIDE; words > 0; words--) {
		uint32_t word = word_at(text, address - words * WORD);

		evidence =
			may_end_function(word) ? 0 : OP_MAX(0, evidence + evidence_for_a32(word));
		is_convinced = !may_end_function(word) &&
			       (is_convinced || evidence >= CONVINCING_EVIDENCE);
	}
	return is_convinced;
}

uint64_t op_guess_arm_mode(struct op_text *text, uint64_t address)
{
	if (!text->arch->thumb_bit || address % WORD)
		return address | text->arch->thumb_bit;

	int evidence = evidence_from_side(text, address, -WORD) +
		       evidence_for_a32(word_at(text, address)) +
		       evidence_from_side(text, address, WORD);

	return evidence > 0 || is_reached_from_a32(text, address) ? address :
								    address | text->arch->thumb_bit;
}
