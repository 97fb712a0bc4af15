/* A growable run of bytes, and the encodings that cursor.h reads. All zeros is empty. */
#ifndef LIBUTIL_BUFFER_H
#define LIBUTIL_BUFFER_H

#include <stdint.h>

#include "libutil/vector.h"

struct op_buffer {
	OP_VECTOR_FIELDS(uint8_t);
};

void op_buffer_deinit(struct op_buffer *buffer);
#define auto_buffer op_auto(op_buffer_deinit)

void op_buffer_append(struct op_buffer *buffer, const void *bytes, size_t size);
void op_buffer_printf(struct op_buffer *buffer, const char *format, ...) OP_PRINTF(2);

/* The content with a NUL after it. Valid until the buffer changes. */
char *op_buffer_text(struct op_buffer *buffer);

/* Little-endian, size bytes. */
void op_buffer_put_fixed(struct op_buffer *buffer, uint64_t value, size_t size);

/* Unsigned LEB128. */
static inline void op_buffer_put_varint(struct op_buffer *buffer, uint64_t value)
{
	op_vector_reserve(buffer, buffer->count + 10);
	for (; value >= 0x80; value >>= 7)
		buffer->items[buffer->count++] = (uint8_t)(value | 0x80);
	buffer->items[buffer->count++] = (uint8_t)value;
}

/* Zigzag, then a varint. */
static inline void op_buffer_put_signed(struct op_buffer *buffer, int64_t value)
{
	op_buffer_put_varint(buffer, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

/* A varint length, then the bytes. */
void op_buffer_put_bytes(struct op_buffer *buffer, const void *bytes, size_t size);

/* The text and a NUL. NULL is written as the empty string. */
void op_buffer_put_string(struct op_buffer *buffer, const char *text);

#endif
