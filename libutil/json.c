#include "libutil/json.h"

#include <math.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* Unicode's well-formed sequences. The second byte's range rules out overlongs and surrogates. */
static const struct utf8_form {
	uint8_t first_min, first_max, second_min, second_max, length;
} utf8_forms[] = {
	{ 0xc2, 0xdf, 0x80, 0xbf, 2 }, { 0xe0, 0xe0, 0xa0, 0xbf, 3 }, { 0xe1, 0xec, 0x80, 0xbf, 3 },
	{ 0xed, 0xed, 0x80, 0x9f, 3 }, { 0xee, 0xef, 0x80, 0xbf, 3 }, { 0xf0, 0xf0, 0x90, 0xbf, 4 },
	{ 0xf1, 0xf3, 0x80, 0xbf, 4 }, { 0xf4, 0xf4, 0x80, 0x8f, 4 },
};

static const struct utf8_form *find_form(const uint8_t *bytes)
{
	for (size_t i = 0; i < OP_COUNT_OF(utf8_forms); i++) {
		const struct utf8_form *form = &utf8_forms[i];

		if (bytes[0] >= form->first_min && bytes[0] <= form->first_max &&
		    bytes[1] >= form->second_min && bytes[1] <= form->second_max)
			return form;
	}
	return NULL;
}

/* Gives the first character and returns its length. A stray byte is one replacement character. */
static size_t decode(const uint8_t *bytes, uint32_t *character)
{
	*character = bytes[0] < 0x80 ? bytes[0] : REPLACEMENT_CHARACTER;

	const struct utf8_form *form = bytes[0] < 0x80 ? NULL : find_form(bytes);

	if (!form)
		return 1;

	uint32_t decoded = bytes[0] & (0x7fU >> form->length);

	for (size_t at = 1; at < form->length; at++) {
		if (bytes[at] >> 6 != 2)
			return 1;
		decoded = decoded << 6 | (bytes[at] & 0x3f);
	}
	*character = decoded;
	return form->length;
}

static bool needs_escape(uint32_t character)
{
	switch (character) {
	case 0 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x2028 ... 0x202e:
	case 0x2066 ... 0x2069:
	case REPLACEMENT_CHARACTER:
		return true;
	default:
		return false;
	}
}

void op_json_put_string(struct op_buffer *out, const char *text)
{
	if (!text) {
		op_buffer_printf(out, "null");
		return;
	}
	op_buffer_append(out, "\"", 1);
	while (*text) {
		uint32_t character;
		size_t length = decode((const uint8_t *)text, &character);

		if (character == '"' || character == '\\')
			op_buffer_append(out, "\\", 1);
		if (needs_escape(character))
			op_buffer_printf(out, "\\u%04x", (unsigned)character);
		else
			op_buffer_append(out, text, length);
		text += length;
	}
	op_buffer_append(out, "\"", 1);
}

void op_json_put_number(struct op_buffer *out, double value)
{
	if (isfinite(value))
		op_buffer_printf(out, "%.10g", value);
	else
		op_buffer_printf(out, "null");
}
