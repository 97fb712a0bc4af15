/* Decodes an x86-64 instruction far enough to relocate it: its length and pc-relative fields. */
#ifndef DAEMON_TRIGGER_ARCH_X86_DECODE_H
#define DAEMON_TRIGGER_ARCH_X86_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct op_x86_shape {
	size_t length;
	uint8_t opcode;
	bool has_plain_opcode; /* the opcode is in the one-byte map */
	size_t modrm_at; /* the offset of the ModRM byte, or 0 if there is none */
	bool is_rip_relative; /* then 4 bytes of displacement follow the ModRM byte */
	size_t branch_size; /* the size of the displacement that ends a relative branch, or 0 */
};

/*
 * Returns false for an unknown opcode, AMD's XOP and Intel's APX encodings, moves of control and
 * debug registers, and near branches with a 16-bit operand.
 */
bool op_x86_decode(const uint8_t *bytes, size_t size, struct op_x86_shape *shape);

/* Returns the reg field of a ModRM byte, which some opcodes use as an opcode extension. */
static inline unsigned op_x86_extension(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

#endif
