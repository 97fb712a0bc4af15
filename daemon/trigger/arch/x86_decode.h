/* The shape of an x86-64 instruction: its length, and the parts that depend on where it lies. */
#ifndef DAEMON_TRIGGER_ARCH_X86_DECODE_H
#define DAEMON_TRIGGER_ARCH_X86_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct op_x86_shape {
	size_t length;
	uint8_t opcode;
	bool has_plain_opcode; /* of one byte */
	size_t modrm_at; /* or 0 */
	bool is_rip_relative; /* then 4 bytes of displacement follow the ModRM byte */
	size_t branch_size; /* of the relative target that ends the instruction, or 0 */
};

/*
 * Returns false for an unknown opcode, AMD's XOP and Intel's APX encodings, moves of control and
 * debug registers, and near branches with a 16-bit operand.
 */
bool op_x86_decode(const uint8_t *bytes, size_t size, struct op_x86_shape *shape);

/* The field of a ModRM byte that some opcodes use as a further part of themselves. */
static inline unsigned op_x86_extension(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

#endif
