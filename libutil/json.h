/* Writing JSON. */
#ifndef LIBUTIL_JSON_H
#define LIBUTIL_JSON_H

#include <stdbool.h>

#include "libutil/text.h"

/*
 * These write one member or array item, with a comma before it if needed. key is NULL in an array;
 * otherwise it must need no escaping. Items may also be written to an empty buffer, for
 * op_json_take_array.
 *
 * In text, control characters, direction overrides and "<" are escaped, so the result is harmless
 * on a terminal and in HTML too. Each byte that is not valid UTF-8 becomes U+FFFD. NULL, an
 * infinity and a NaN are written as null.
 */
void op_json_key(struct op_buffer *out, const char *key);
void op_json_open(struct op_buffer *out, const char *key, char bracket);
void op_json_close(struct op_buffer *out, char bracket);
void op_json_string(struct op_buffer *out, const char *key, const char *text);
void op_json_strings(struct op_buffer *out, const char *key, const struct op_words *texts);
void op_json_count(struct op_buffer *out, const char *key, uint64_t value);
void op_json_integer(struct op_buffer *out, const char *key, int64_t value);
void op_json_number(struct op_buffer *out, const char *key, double value);
void op_json_flag(struct op_buffer *out, const char *key, bool value);
void op_json_null(struct op_buffer *out, const char *key);

/* Writes an array whose items were collected in another buffer, and frees that buffer. */
void op_json_take_array(struct op_buffer *out, const char *key, struct op_buffer *items);

/* Moves what has been written so far into a file, so that a long document is never held whole. */
void op_json_spill(struct op_buffer *text, FILE *out);

/* An array with a value for each item of a vector. */
#define op_json_integers(out, key, item, vector, value)               \
	do {                                                          \
		op_json_open(out, key, '[');                          \
		op_each (item, vector)                                \
			op_json_integer(out, NULL, (int64_t)(value)); \
		op_json_close(out, ']');                              \
	} while (0)

#endif
