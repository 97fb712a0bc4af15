#include "daemon/vm/v8/positions.h"

#include "daemon/vm/v8/layout.h"

/* Both are stored plus one. The lowest bit marks a position in V8's own source. */
struct op_v8_position op_v8_unpack_position(uint64_t packed)
{
	enum { OFFSET_BITS = 30, INLINING_BITS = 16 };

	if (packed & 1)
		return (struct op_v8_position){ -1, -1 };
	return (struct op_v8_position){
		(int32_t)(packed >> 1 & ((1U << OFFSET_BITS) - 1)) - 1,
		(int32_t)(packed >> (1 + OFFSET_BITS) & ((1U << INLINING_BITS) - 1)) - 1,
	};
}

/* Whether the entry is a statement is in its sign, or in the two lowest bits. */
static uint32_t take_distance(const struct op_v8_layout *layout, struct op_cursor *table)
{
	return (uint32_t)(op_cursor_varint(table) >> (layout->positions_have_flags ? 2 : 1));
}

struct op_v8_position op_v8_find_position(const struct op_v8_layout *layout, struct op_cursor table,
					  int64_t offset)
{
	uint64_t packed = 0;

	for (int64_t at = -1; table.left;) {
		at += take_distance(layout, &table);

		uint64_t change = (uint64_t)op_cursor_signed(&table);

		if (at > offset || table.failed)
			break;
		packed += change;
	}
	return op_v8_unpack_position(packed);
}

/* A prefix, which is one of the first two bytecodes, widens the operands of the next. */
static size_t size_of_next(struct op_cursor bytecode, struct op_cursor sizes)
{
	enum { LAST_PREFIX = 1 };
	size_t count = sizes.left / V8_OPERAND_SCALES;
	size_t opcode = (size_t)op_cursor_fixed(&bytecode, 1);
	size_t scale = opcode <= LAST_PREFIX ? opcode + 1 : 0;

	if (scale)
		opcode = (size_t)op_cursor_fixed(&bytecode, 1);
	return opcode < count && !bytecode.failed ? sizes.at[scale * count + opcode] + !!scale : 0;
}

/* The table has the size of the prologue's code, and then that of each bytecode's. */
int32_t op_v8_find_bytecode(struct op_cursor table, uint64_t code_offset, struct op_cursor bytecode,
			    struct op_cursor sizes)
{
	uint64_t end = op_cursor_varint(&table);
	int32_t offset = 0;

	if (code_offset < end)
		return 0;
	while (table.left) {
		size_t size = size_of_next(bytecode, sizes);

		end += op_cursor_varint(&table);
		if (code_offset < end)
			return offset;
		if (!size)
			break;
		op_cursor_take(&bytecode, size);
		offset += (int32_t)size;
	}
	return -1;
}
