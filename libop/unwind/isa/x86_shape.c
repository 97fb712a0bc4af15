#include "libop/unwind/isa/x86_shape.h"

#include "libutil/cursor.h"

/*
 * What follows each opcode, 16 to a row:
 *   .  nothing         m  ModRM             x  not decoded       p, r  it is a prefix, or REX
 *   b  1 byte          B  ModRM, 1 byte     j  1-byte target     V  it begins VEX or EVEX
 *   z  2 or 4 bytes    Z  ModRM, 2 or 4     J  4-byte target     0  it leads to another map
 *   w  2 bytes         e  3 bytes           v  2, 4 or 8 bytes   o  an address
 *   t  ModRM, and an immediate only if that selects TEST
 */
static const char plain_forms[16][17] = {
	"mmmmbzxxmmmmbzx0", "mmmmbzxxmmmmbzxx", "mmmmbzpxmmmmbzpx", "mmmmbzpxmmmmbzpx",
	"rrrrrrrrrrrrrrrr", "................", "xxVmppppzZbB....", "jjjjjjjjjjjjjjjj",
	"BZxBmmmmmmmmmmmm", "..........x.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
	"BBw.VVBZe.w..bx.", "mmmmxxx.mmmmmmmm", "jjjjbbbbJJxj....", "p.pp..tt......mm",
};

static const char plain_forms_32[16][17] = {
	"mmmmbz..mmmmbz.0", "mmmmbz..mmmmbz..", "mmmmbzp.mmmmbzp.", "mmmmbzp.mmmmbzp.",
	"................", "................", "..VmpppxzZbB....", "jjjjjjjjjjjjjjjj",
	"BZBBmmmmmmmmmmmm", "..........x.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
	"BBw.VVBZe.w..b..", "mmmmbbx.mmmmmmmm", "jjjjbbbbJJxj....", "p.pp..tt......mm",
};

static const char forms_after_0f[16][17] = {
	"mmmmx.....x.xm.B", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", "......x.0x0xxxxx",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.xxxxmmmm",
	"JJJJJJJJJJJJJJJJ", "mmmmmmmmmmmmmmmm", "...mBmxx...mBmmm", "mmmmmmmmmmBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

enum { MAP_0F = 1, MAP_0F38 = 2, MAP_0F3A = 3, MAP_HALF_FLOAT = 5, MAP_HALF_FLOAT_38 = 6 };
enum { OPERAND_SIZE = 0x66, ADDRESS_SIZE = 0x67, VEX2 = 0xc5, VEX3 = 0xc4, XOP = 0x8f };
enum { XBEGIN_OPCODE = 0xc7, XBEGIN_MODRM = 0xf8 };

struct decoder {
	struct op_cursor cursor;
	struct op_x86_shape *shape;
	bool is_32_bit;
	bool has_short_address;
};

static uint8_t next_byte(struct decoder *decoder)
{
	return (uint8_t)op_cursor_fixed(&decoder->cursor, 1);
}

static char next_opcode(struct decoder *decoder, const char forms[16][17])
{
	uint8_t opcode = next_byte(decoder);

	decoder->shape->opcode = opcode;
	return forms[opcode / 16][opcode % 16];
}

static char take_vector_opcode(struct decoder *decoder)
{
	enum { REGISTER_OPERAND = 0xc0 };
	uint8_t first = decoder->shape->opcode;
	uint8_t second = next_byte(decoder);
	unsigned map = MAP_0F;

	/* In 32-bit code, these bytes with a memory operand are BOUND, LES and LDS. */
	if (decoder->is_32_bit && second < REGISTER_OPERAND)
		return 'x';
	if (first != VEX2) {
		map = second & (first == VEX3 ? 31 : 7);
		op_cursor_take(&decoder->cursor, first == VEX3 ? 1 : 2);
	}

	char form = next_opcode(decoder, forms_after_0f);

	if (map == MAP_0F)
		return form == 'x' ? 'm' : form;
	if (map == MAP_0F3A)
		return 'B';
	return map == MAP_0F38 || map == MAP_HALF_FLOAT || map == MAP_HALF_FLOAT_38 ? 'm' : 'x';
}

static char take_opcode(struct decoder *decoder)
{
	struct op_x86_shape *shape = decoder->shape;
	const char(*forms)[17] = decoder->is_32_bit ? plain_forms_32 : plain_forms;
	char form;

	while ((form = next_opcode(decoder, forms)) == 'p' || form == 'r') {
		shape->has_short_operand |= shape->opcode == OPERAND_SIZE;
		decoder->has_short_address |= shape->opcode == ADDRESS_SIZE;
		shape->rex = form == 'r' ? shape->opcode : 0;
	}
	if (form == 'V')
		return take_vector_opcode(decoder);
	shape->has_plain_opcode = form != '0';
	if (form == '0')
		form = next_opcode(decoder, forms_after_0f);
	if (form != '0') {
		shape->has_0f_opcode = !shape->has_plain_opcode;
		return form;
	}
	form = shape->opcode == 0x38 ? 'm' : 'B';
	shape->opcode = next_byte(decoder);
	return form;
}

static uint8_t take_operand(struct decoder *decoder)
{
	enum { NO_DISPLACEMENT, BYTE_DISPLACEMENT, LONG_DISPLACEMENT, REGISTER };
	enum { HAS_SIB = 4, NO_BASE = 5 };
	uint8_t modrm = next_byte(decoder);
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;

	if (mode == REGISTER)
		return modrm;
	decoder->shape->is_rip_relative =
		!decoder->is_32_bit && mode == NO_DISPLACEMENT && base == NO_BASE;
	if (base == HAS_SIB)
		base = next_byte(decoder) & 7;
	if (mode == BYTE_DISPLACEMENT)
		op_cursor_take(&decoder->cursor, 1);
	else if (mode == LONG_DISPLACEMENT || base == NO_BASE)
		op_cursor_take(&decoder->cursor, 4);
	return modrm;
}

static bool has_16_bit_operand(const struct decoder *decoder)
{
	return decoder->shape->has_short_operand && !(decoder->shape->rex & OP_REX_W);
}

static bool is_relative_branch(const struct op_x86_shape *shape, char form, uint8_t modrm)
{
	if (shape->has_plain_opcode && shape->opcode == XBEGIN_OPCODE)
		return modrm == XBEGIN_MODRM;
	return form == 'j' || form == 'J';
}

static bool is_declined(const struct decoder *decoder, char form, uint8_t modrm)
{
	const struct op_x86_shape *shape = decoder->shape;

	/* With an operand-size prefix, a near branch's target is 2 bytes on AMD, 4 on Intel. */
	if (is_relative_branch(shape, form, modrm) && form != 'j' && has_16_bit_operand(decoder))
		return true;
	/* XOP shares its first byte with POP, whose opcode extension is 0. */
	if (shape->has_plain_opcode && shape->opcode == XOP && op_x86_extension(modrm))
		return true;
	return form == 'x';
}

static size_t immediate_size(const struct decoder *decoder, char form, uint8_t modrm)
{
	size_t operand = has_16_bit_operand(decoder) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
	case 'j':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'J':
		return 4;
	case 'z':
	case 'Z':
		return operand;
	case 'v':
		return decoder->shape->rex & OP_REX_W ? 8 : operand;
	case 'o':
		return decoder->is_32_bit || decoder->has_short_address ? 4 : 8;
	case 't':
		if (op_x86_extension(modrm) > 1)
			return 0;
		return decoder->shape->opcode & 1 ? operand : 1;
	default:
		return 0;
	}
}

bool op_x86_find_shape(enum op_x86_mode mode, const uint8_t *bytes, size_t size,
		       struct op_x86_shape *shape)
{
	struct decoder decoder = { .cursor = op_cursor_over(bytes, size),
				   .shape = shape,
				   .is_32_bit = mode == OP_X86_32 };
	uint8_t modrm = 0;

	*shape = (struct op_x86_shape){ 0 };

	char form = take_opcode(&decoder);

	if (form == 'm' || form == 'B' || form == 'Z' || form == 't') {
		shape->modrm_at = size - decoder.cursor.left;
		modrm = take_operand(&decoder);
	}
	if (is_declined(&decoder, form, modrm))
		return false;
	shape->immediate_size = immediate_size(&decoder, form, modrm);
	op_cursor_take(&decoder.cursor, shape->immediate_size);
	shape->branch_size = is_relative_branch(shape, form, modrm) ? shape->immediate_size : 0;
	shape->length = size - decoder.cursor.left;
	return !decoder.cursor.failed;
}
