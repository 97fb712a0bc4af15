#include "libop/session/format/links.h"

enum { EVENT, CONTEXT, IMAGE, OFFSET, CALLER, MOMENT, END_COLUMNS };
enum { KIND, FROM, TO = FROM + END_COLUMNS, COUNT = TO + END_COLUMNS, WEIGHT, COLUMNS };

/* A link as the numbers that are stored, in the order of the columns. */
struct row {
	uint64_t values[COLUMNS];
};

struct rows {
	OP_VECTOR_FIELDS(struct row);
};

static void flatten_end(const struct op_entry_key *end, uint64_t values[END_COLUMNS])
{
	values[EVENT] = end->event;
	values[CONTEXT] = end->context;
	values[IMAGE] = end->image;
	values[OFFSET] = end->offset;
	values[CALLER] = end->caller;
	values[MOMENT] = end->moment;
}

static struct op_entry_key restore_end(const uint64_t values[END_COLUMNS])
{
	return (struct op_entry_key){
		.event = (uint8_t)values[EVENT],
		.context = (uint32_t)values[CONTEXT],
		.image = (uint32_t)values[IMAGE],
		.offset = values[OFFSET],
		.caller = (uint32_t)values[CALLER],
		.moment = values[MOMENT] & OP_LAST_MOMENT,
	};
}

static struct row flatten(const struct op_link *link)
{
	struct row row = { { [KIND] = link->key.kind } };

	flatten_end(&link->key.from, &row.values[FROM]);
	flatten_end(&link->key.to, &row.values[TO]);
	row.values[COUNT] = link->count;
	row.values[WEIGHT] = link->weight;
	return row;
}

static struct op_link restore(const struct row *row)
{
	return (struct op_link){
		.key.kind = row->values[KIND],
		.key.from = restore_end(&row->values[FROM]),
		.key.to = restore_end(&row->values[TO]),
		.count = row->values[COUNT],
		.weight = row->values[WEIGHT],
	};
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	for (size_t column = 0; column < COLUMNS; column++) {
		if (a->values[column] != b->values[column])
			return OP_COMPARE(a->values[column], b->values[column]);
	}
	return 0;
}

void op_links_encode(const struct op_links *links, struct op_buffer *payload)
{
	auto_vector struct rows rows = { 0 };

	op_each (link, links)
		op_vector_push(&rows, flatten(link));
	op_vector_sort(&rows, compare_rows);
	op_buffer_put_varint(payload, rows.count);
	for (size_t column = 0; column < COLUMNS; column++) {
		uint64_t previous = 0;

		op_each (row, &rows) {
			op_buffer_put_signed(payload, (int64_t)(row->values[column] - previous));
			previous = row->values[column];
		}
	}
}

bool op_links_decode(struct op_cursor *payload, struct op_links *links)
{
	/* Each value takes at least a byte, which bounds what a bad count can allocate. */
	uint32_t count = op_cursor_below(payload, payload->left / COLUMNS + 1);
	auto_free struct row *rows = op_alloc(count, sizeof(*rows));

	for (size_t column = 0; column < COLUMNS; column++) {
		uint64_t value = 0;

		for (uint32_t i = 0; i < count; i++) {
			value += (uint64_t)op_cursor_signed(payload);
			rows[i].values[column] = value;
		}
	}
	links->count = 0;
	for (uint32_t i = 0; i < count && !payload->failed; i++)
		op_vector_push(links, restore(&rows[i]));
	return !payload->failed;
}
