/* Splits an x86 instruction into its parts, without saying what it does. */
#ifndef LIBOP_UNWIND_ISA_X86_SHAPE_H
#define LIBOP_UNWIND_ISA_X86_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum op_x86_mode { OP_X86_64, OP_X86_32 };

/* The bits of a REX prefix. */
enum { OP_REX_B = 1, OP_REX_X = 2, OP_REX_R = 4, OP_REX_W = 8 };

struct op_x86_shape {
	size_t length;
	uint8_t rex; /* the prefix, or 0 */
	bool has_short_operand; /* it has the operand-size prefix */
	uint8_t opcode;
	bool has_plain_opcode; /* the opcode is in the one-byte map */
	bool has_0f_opcode; /* it is in the two-byte map, without VEX or EVEX */
	size_t modrm_at; /* the offset of the ModRM byte, or 0 if there is none */
	bool is_rip_relative; /* then 4 bytes of displacement follow the ModRM byte */
	size_t immediate_size; /* of the constant or displacement that ends the instruction */
	size_t branch_size; /* the same for a relative branch, and otherwise 0 */
};

/*
 * Returns false for an unknown opcode, AMD's XOP and Intel's APX encodings, moves of control and
 * debug registers, far branches, near branches with a 16-bit operand, and 16-bit addresses.
 */
bool op_x86_find_shape(enum op_x86_mode mode, const uint8_t *bytes, size_t size,
		       struct op_x86_shape *shape);

/* Returns the reg field of a ModRM byte, which some opcodes use as an opcode extension. */
static inline unsigned op_x86_extension(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

#endif
