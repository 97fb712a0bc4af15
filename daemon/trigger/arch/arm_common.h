/* What ARM, Thumb and arm64 instructions have in common. */
#ifndef DAEMON_TRIGGER_ARCH_ARM_COMMON_H
#define DAEMON_TRIGGER_ARCH_ARM_COMMON_H

#include "daemon/trigger/arch/arch.h"
#include "libutil/bits.h"

static inline uint32_t op_arm_word(const struct op_instruction *instruction)
{
	uint32_t word;

	memcpy(&word, instruction->bytes, sizeof(word));
	return word;
}

static inline unsigned long op_signed_bits(uint32_t word, unsigned high, unsigned low)
{
	return (unsigned long)op_signed_field(word, high, low);
}

static inline bool op_arm_condition_holds(unsigned condition, unsigned long status)
{
	bool negative = status >> 31 & 1;
	bool zero = status >> 30 & 1;
	bool carry = status >> 29 & 1;
	bool overflow = status >> 28 & 1;
	bool at_least = negative == overflow;
	const bool even_conditions[] = { zero,		 carry,	   negative,	     overflow,
					 carry && !zero, at_least, at_least && !zero };

	if (condition / 2 >= OP_COUNT_OF(even_conditions))
		return true;
	return even_conditions[condition / 2] != (condition & 1);
}

/* Appends the literal that a pc-relative load reads. It copies 16 bytes, the widest such load. */
static inline bool op_arm_put_literal(struct op_buffer *code, int memory_fd, unsigned long address)
{
	uint8_t literal[16] = { 0 };
	bool is_read = pread(memory_fd, literal, sizeof(literal), (off_t)address) > 0;

	op_buffer_append(code, literal, sizeof(literal));
	return is_read;
}

#endif
