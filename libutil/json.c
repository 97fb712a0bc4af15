#include "libutil/json.h"

#include <math.h>

#include "libutil/text.h"

enum { REPLACEMENT_CHARACTER = 0xfffd };

void op_json_put_string(struct op_buffer *out, const char *text)
{
	if (!text) {
		op_buffer_printf(out, "null");
		return;
	}
	op_buffer_append(out, "\"", 1);
	while (*text) {
		uint32_t character = REPLACEMENT_CHARACTER;
		size_t length = op_utf8_decode(text, &character) ?: 1;

		if (character == '"' || character == '\\')
			op_buffer_append(out, "\\", 1);
		if (!op_is_printable(character) || character == REPLACEMENT_CHARACTER ||
		    character == '<')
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
