/* Single characters in UTF-8. */
#ifndef LIBUTIL_UTF8_H
#define LIBUTIL_UTF8_H

#include <stdbool.h>

#include "libutil/buffer.h"

/* Decodes the first character and returns its byte length, or 0 if it is not valid UTF-8. */
size_t op_utf8_decode(const char *text, uint32_t *character);

/* A number that is no character becomes U+FFFD. */
void op_utf8_append(struct op_buffer *text, uint32_t character);

/* False for control characters, and for those that reorder or break a line. */
bool op_is_printable(uint32_t character);

#endif
