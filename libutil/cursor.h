/*
 * Bounds-checked reading of binary data. A read past the end gives zeros and sets "failed" for
 * good, so a parser checks once, after a whole record.
 */
#ifndef LIBUTIL_CURSOR_H
#define LIBUTIL_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "libutil/memory.h"

struct op_cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct op_cursor op_cursor_over(const void *bytes, size_t size)
{
	return (struct op_cursor){ .at = bytes, .left = bytes ? size : 0 };
}

static inline void op_cursor_fail(struct op_cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Consumes size bytes and returns their address, or NULL if too few are left. */
static inline const uint8_t *op_cursor_take(struct op_cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->at;

	if (size > cursor->left) {
		op_cursor_fail(cursor);
		return NULL;
	}
	if (size)
		cursor->at += size;
	cursor->left -= (size_t)size;
	return bytes;
}

/* Consumes size bytes and returns a cursor over them, which is empty if too few are left. */
static inline struct op_cursor op_cursor_take_part(struct op_cursor *cursor, uint64_t size)
{
	return op_cursor_over(op_cursor_take(cursor, size), (size_t)size);
}

static inline void op_cursor_copy(struct op_cursor *cursor, void *out, size_t size)
{
	const uint8_t *bytes = op_cursor_take(cursor, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

/* These read in the host's byte order, in which the kernel writes its records. */
static inline uint32_t op_cursor_native32(struct op_cursor *cursor)
{
	uint32_t value;

	op_cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t op_cursor_native64(struct op_cursor *cursor)
{
	uint64_t value;

	op_cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* Reads a little-endian number of size bytes. */
static inline uint64_t op_cursor_fixed(struct op_cursor *cursor, size_t size)
{
	const uint8_t *bytes = op_cursor_take(cursor, size);
	uint64_t value = 0;

	for (size_t i = 0; bytes && i < size; i++)
		value |= (uint64_t)bytes[i] << (8 * i);
	return value;
}

/* Sign-extends a number that is from 1 to 64 bits wide. */
static inline uint64_t op_sign_extend(uint64_t value, unsigned bits)
{
	unsigned unused = (64 - bits) % 64;

	return (uint64_t)((int64_t)(value << unused) >> unused);
}

static inline uint64_t op_cursor_varint(struct op_cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->left && cursor->at; shift += 7) {
		uint8_t byte = *cursor->at++;

		cursor->left--;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	op_cursor_fail(cursor);
	return 0;
}

/* Reads a varint and fails unless it is below limit. Use it for indexes and allocation sizes. */
static inline uint32_t op_cursor_below(struct op_cursor *cursor, uint64_t limit)
{
	uint64_t value = op_cursor_varint(cursor);

	if (value < limit && value <= UINT32_MAX)
		return (uint32_t)value;
	op_cursor_fail(cursor);
	return 0;
}

/* Reads the length of a list. Each item takes at least a byte, so the data left bounds it. */
static inline uint32_t op_cursor_count(struct op_cursor *cursor)
{
	return op_cursor_below(cursor, cursor->left);
}

static inline int64_t op_cursor_signed(struct op_cursor *cursor)
{
	uint64_t value = op_cursor_varint(cursor);

	return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Signed LEB128, as in DWARF. */
static inline int64_t op_cursor_sleb128(struct op_cursor *cursor)
{
	size_t before = cursor->left;
	uint64_t value = op_cursor_varint(cursor);
	size_t bits = 7 * (before - cursor->left);

	return (int64_t)op_sign_extend(value, (unsigned)OP_MIN(bits, 64));
}

/* Reads a varint length and returns a cursor over that many bytes. */
static inline struct op_cursor op_cursor_bytes(struct op_cursor *cursor)
{
	uint64_t size = op_cursor_varint(cursor);
	const uint8_t *bytes = op_cursor_take(cursor, size);
	struct op_cursor inner = op_cursor_over(bytes, (size_t)size);

	inner.failed = cursor->failed;
	return inner;
}

/* Reads a NUL-terminated string without copying it. Returns "" on failure, never NULL. */
static inline const char *op_cursor_string(struct op_cursor *cursor)
{
	const char *text = (const char *)cursor->at;
	const char *end = text ? memchr(text, 0, cursor->left) : NULL;

	if (!end) {
		op_cursor_fail(cursor);
		return "";
	}
	op_cursor_take(cursor, (size_t)(end - text) + 1);
	return text;
}

#endif
