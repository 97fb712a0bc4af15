#include "libop/unwind/code/arm_mode.h"

/* The mode can change between functions, so all that lies further away counts for this at most. */
enum { WORD = 4, WORDS_ON_EACH_SIDE = 32, MOST_EVIDENCE = 16 };

/* Roughly the base-2 logarithm of how much more often this word's top byte is found in A32 code. */
static int evidence_for_a32(struct op_text *text, uint64_t address)
{
	struct op_cursor bytes = op_text_at(text, address);
	uint64_t top_byte = op_cursor_fixed(&bytes, WORD) >> 24;
	uint64_t operation = top_byte & 0xf;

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
		evidence += evidence_for_a32(text, address + (uint64_t)(words * step));
		evidence = OP_MAX(-MOST_EVIDENCE, OP_MIN(evidence, MOST_EVIDENCE));
	}
	return evidence;
}

uint64_t op_guess_arm_mode(struct op_text *text, uint64_t address)
{
	if (!text->arch->thumb_bit || address % WORD)
		return address | text->arch->thumb_bit;

	int evidence = evidence_from_side(text, address, -WORD) + evidence_for_a32(text, address) +
		       evidence_from_side(text, address, WORD);

	return evidence > 0 ? address : address | text->arch->thumb_bit;
}
