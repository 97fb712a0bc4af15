#include "libutil/json.h"

#include <math.h>

#include "libutil/utf8.h"

enum { REPLACEMENT_CHARACTER = 0xfffd };

static void put_string(struct op_buffer *out, const char *text)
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

static void put_number(struct op_buffer *out, double value)
{
	if (isfinite(value))
		op_buffer_printf(out, "%.10g", value);
	else
		op_buffer_printf(out, "null");
}

void op_json_key(struct op_buffer *out, const char *key)
{
	if (out->count && !strchr("[{", out->items[out->count - 1]))
		op_vector_push(out, ',');
	if (key)
		op_buffer_printf(out, "\"%s\":", key);
}

void op_json_open(struct op_buffer *out, const char *key, char bracket)
{
	op_json_key(out, key);
	op_vector_push(out, (uint8_t)bracket);
}

void op_json_close(struct op_buffer *out, char bracket)
{
	op_vector_push(out, (uint8_t)bracket);
}

void op_json_string(struct op_buffer *out, const char *key, const char *text)
{
	op_json_key(out, key);
	put_string(out, text);
}

void op_json_strings(struct op_buffer *out, const char *key, const struct op_words *texts)
{
	op_json_open(out, key, '[');
	op_each (text, texts)
		op_json_string(out, NULL, *text);
	op_json_close(out, ']');
}

/* This avoids printf, which is too slow for the millions of numbers in an HTML report. */
static void put_digits(struct op_buffer *out, uint64_t value)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	op_buffer_append(out, digits + start, sizeof(digits) - start);
}

void op_json_count(struct op_buffer *out, const char *key, uint64_t value)
{
	op_json_key(out, key);
	put_digits(out, value);
}

void op_json_integer(struct op_buffer *out, const char *key, int64_t value)
{
	op_json_key(out, key);
	if (value < 0)
		op_vector_push(out, '-');
	put_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void op_json_number(struct op_buffer *out, const char *key, double value)
{
	op_json_key(out, key);
	put_number(out, value);
}

void op_json_flag(struct op_buffer *out, const char *key, bool value)
{
	op_json_key(out, key);
	op_buffer_printf(out, "%s", value ? "true" : "false");
}

void op_json_null(struct op_buffer *out, const char *key)
{
	op_json_key(out, key);
	op_buffer_printf(out, "null");
}

void op_json_take_array(struct op_buffer *out, const char *key, struct op_buffer *items)
{
	op_json_open(out, key, '[');
	op_buffer_append(out, items->items, items->count);
	op_json_close(out, ']');
	op_buffer_deinit(items);
}

void op_json_spill(struct op_buffer *text, FILE *out)
{
	if (!text->count)
		return;

	/* The last byte stays, since it tells whether the next item needs a comma. */
	fwrite(text->items, 1, text->count - 1, out);
	text->items[0] = text->items[text->count - 1];
	text->count = 1;
}
