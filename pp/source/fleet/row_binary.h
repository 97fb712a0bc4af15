/*
 * ClickHouse's RowBinary format has little-endian numbers, and a varint length before each string
 * or array.
 */
#ifndef PP_SOURCE_FLEET_ROW_BINARY_H
#define PP_SOURCE_FLEET_ROW_BINARY_H

#include "libutil/cursor.h"
#include "libutil/string_pool.h"
#include "libutil/text.h"
#include "libutil/units.h"

static inline void op_fleet_put_number(struct op_buffer *row, uint64_t value)
{
	op_buffer_put_fixed(row, value, sizeof(uint64_t));
}

static inline void op_fleet_put_string(struct op_buffer *row, const char *text)
{
	op_buffer_put_bytes(row, text, strlen(text));
}

static inline void op_fleet_put_strings(struct op_buffer *row, const struct op_words *texts)
{
	op_buffer_put_varint(row, texts->count);
	op_each (text, texts)
		op_fleet_put_string(row, *text);
}

static inline void op_fleet_put_date(struct op_buffer *row, uint64_t ns)
{
	op_buffer_put_fixed(row, ns / OP_DAY, sizeof(uint16_t));
}

static inline void op_fleet_put_date_time(struct op_buffer *row, uint64_t ns)
{
	op_buffer_put_fixed(row, ns / OP_SECOND, sizeof(uint32_t));
}

/* Our queries give every number as a UInt64. */
static inline uint64_t op_fleet_take_number(struct op_cursor *row)
{
	return op_cursor_fixed(row, sizeof(uint64_t));
}

/* Returns the pool's copy of the string. */
static inline const char *op_fleet_take_string(struct op_cursor *row, struct op_string_pool *pool)
{
	struct op_cursor bytes = op_cursor_bytes(row);
	auto_free char *text = op_strndup(bytes.left ? (const char *)bytes.at : "", bytes.left);

	return op_string_pool_keep(pool, text);
}

/* Call this after the last row. It fails if the reply was too short or too long. */
static inline int op_fleet_check_reply(const struct op_cursor *rows, struct op_error *err)
{
	if (rows->failed || rows->left)
		return op_fail(err, "the server's answer makes no sense; is it ClickHouse's?");
	return 0;
}

#endif
