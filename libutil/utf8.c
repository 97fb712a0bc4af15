#include "libutil/utf8.h"

size_t op_utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80) {
		*character = bytes[0];
		return 1;
	}
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;

	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*character = code;
	return length;
}

void op_utf8_append(struct op_buffer *text, uint32_t character)
{
	static const uint8_t first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };

	if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = 0xfffd;

	unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	op_buffer_put_fixed(text, first_bits[following] | character >> 6 * following, 1);
	while (following-- > 0)
		op_buffer_put_fixed(text, 0x80 | (character >> 6 * following & 0x3f), 1);
}

bool op_is_printable(uint32_t character)
{
	switch (character) {
	case 0 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x2028 ... 0x202e:
	case 0x2066 ... 0x2069:
		return false;
	default:
		return true;
	}
}
