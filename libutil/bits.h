/* Bit fields of 32-bit words, such as instructions. */
#ifndef LIBUTIL_BITS_H
#define LIBUTIL_BITS_H

#include "libutil/cursor.h"

/* The bits of a word from high down to low, as in Arm's manuals. */
static inline uint32_t op_field(uint32_t word, unsigned high, unsigned low)
{
	return word >> low & (UINT32_MAX >> (31 - (high - low)));
}

static inline bool op_flag(uint32_t word, unsigned bit)
{
	return word >> bit & 1;
}

static inline int64_t op_signed_field(uint32_t word, unsigned high, unsigned low)
{
	return (int64_t)op_sign_extend(op_field(word, high, low), high - low + 1);
}

/* The constant of an A32 instruction: its low byte, rotated right by twice the next four bits. */
static inline uint32_t op_rotated_immediate(uint32_t word)
{
	uint32_t byte = op_field(word, 7, 0);
	unsigned rotation = 2 * op_field(word, 11, 8);

	return byte >> rotation | byte << (32 - rotation) % 32;
}

#endif
