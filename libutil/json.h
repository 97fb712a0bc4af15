/* Writing JSON. */
#ifndef LIBUTIL_JSON_H
#define LIBUTIL_JSON_H

#include <stdbool.h>

#include "libutil/buffer.h"

/*
 * Appends text in quotes, or null for NULL. Control characters, direction overrides and "<" are
 * escaped, so the result is harmless on a terminal and in HTML too. Each byte that is not valid
 * UTF-8 becomes U+FFFD.
 */
void op_json_put_string(struct op_buffer *out, const char *text);

/* Appends null for an infinity or a NaN, which JSON cannot write. */
void op_json_put_number(struct op_buffer *out, double value);

static inline const char *op_json_bool(bool value)
{
	return value ? "true" : "false";
}

#endif
