/* A growable run of bytes, and the encodings that cursor.h reads. All zeros is empty. */
#ifndef LIBUTIL_BUFFER_H
#define LIBUTIL_BUFFER_H

#include <stdint.h>

#include "libutil/cursor.h"
#include "libutil/vector.h"

struct op_buffer {
	OP_VECTOR_FIELDS(uint8_t);
};

void op_buffer_deinit(struct op_buffer *buffer);
#define auto_buffer op_auto(op_buffer_deinit)

void op_buffer_append(struct op_buffer *buffer, const void *bytes, size_t size);
void op_buffer_printf(struct op_buffer *buffer, const char *format, ...) OP_PRINTF(2);

/* Returns a cursor over the content, valid until the buffer changes. */
static inline struct op_cursor op_buffer_cursor(const struct op_buffer *buffer)
{
	return op_cursor_over(buffer->items, buffer->count);
}

/* Returns the content as a NUL-terminated string, valid until the buffer changes. */
char *op_buffer_text(struct op_buffer *buffer);

/* Appends value as a little-endian number of size bytes. */
void op_buffer_put_fixed(struct op_buffer *buffer, uint64_t value, size_t size);

/* Appends value as a varint (unsigned LEB128). */
static inline void op_buffer_put_varint(struct op_buffer *buffer, uint64_t value)
{
	op_vector_reserve(buffer, buffer->count + 10);
	for (; value >= 0x80; value >>= 7)
		buffer->items[buffer->count++] = (uint8_t)(value | 0x80);
	buffer->items[buffer->count++] = (uint8_t)value;
}

/* Appends value as a varint in zigzag encoding, which keeps small negative numbers short. */
static inline void op_buffer_put_signed(struct op_buffer *buffer, int64_t value)
{
	op_buffer_put_varint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

/* Appends the size as a varint, then the bytes. */
void op_buffer_put_bytes(struct op_buffer *buffer, const void *bytes, size_t size);

/* Appends the text and a NUL. NULL is written as the empty string. */
void op_buffer_put_string(struct op_buffer *buffer, const char *text);

#endif
