#include "libutil/buffer.h"

#include <stdarg.h>

void op_buffer_deinit(struct op_buffer *buffer)
{
	op_vector_deinit(buffer);
}

void op_buffer_append(struct op_buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	op_vector_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

void op_buffer_printf(struct op_buffer *buffer, const char *format, ...)
{
	enum { USUAL_LENGTH = 64 };

	for (size_t room = USUAL_LENGTH;;) {
		va_list args;

		op_vector_reserve(buffer, buffer->count + room);
		room = buffer->capacity - buffer->count;
		va_start(args, format);
		int length = vsnprintf((char *)buffer->items + buffer->count, room, format, args);
		va_end(args);
		if (length < 0 || (size_t)length < room) {
			buffer->count += (size_t)OP_MAX(length, 0);
			return;
		}
		room = (size_t)length + 1;
	}
}

char *op_buffer_text(struct op_buffer *buffer)
{
	op_vector_push(buffer, 0);
	buffer->count--;
	return (char *)buffer->items;
}

void op_buffer_put_fixed(struct op_buffer *buffer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		op_vector_push(buffer, (uint8_t)(value >> (8 * i)));
}

void op_buffer_put_bytes(struct op_buffer *buffer, const void *bytes, size_t size)
{
	op_buffer_put_varint(buffer, size);
	op_buffer_append(buffer, bytes, size);
}

void op_buffer_put_string(struct op_buffer *buffer, const char *text)
{
	if (!text)
		text = "";
	op_buffer_append(buffer, text, strlen(text) + 1);
}
