#include "libutil/table.h"

void op_raw_table_grow(struct op_table *table, size_t item_size)
{
	size_t capacity = table->capacity ? 2 * table->capacity : 8;
	size_t mask = 2 * capacity - 1;
	struct op_table_slot *slots = op_resize(NULL, 2 * capacity, sizeof(*slots));

	/* Avoid calloc: a fresh page that is read before it is written causes two page faults. */
	explicit_bzero(slots, 2 * capacity * sizeof(*slots));
	for (size_t old = 0; old < 2 * table->capacity; old++) {
		if (!table->slots[old].number)
			continue;

		size_t at = table->slots[old].hash & mask;

		while (slots[at].number)
			at = (at + 1) & mask;
		slots[at] = table->slots[old];
	}
	free(table->slots);
	table->slots = slots;
	table->capacity = capacity;
	table->items = op_resize(table->items, capacity, item_size);
}

/* Backward-shift deletion: moves later slots into the hole, so no linear probe ends early. */
static void free_slot(struct op_table *table, size_t hole)
{
	size_t mask = 2 * table->capacity - 1;

	for (size_t at = (hole + 1) & mask; table->slots[at].number; at = (at + 1) & mask) {
		size_t from_home = (at - table->slots[at].hash) & mask;

		if (from_home >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole].number = 0;
}

static struct op_table_slot *slot_of(const struct op_table *table, const void *item,
				     size_t key_size, size_t item_size)
{
	return op_raw_table_probe(table, item, op_hash_key(item, key_size), key_size, item_size);
}

void op_raw_table_remove(struct op_table *table, void *item, size_t key_size, size_t item_size)
{
	struct op_table_slot *slot = slot_of(table, item, key_size, item_size);
	uint32_t number = slot->number;
	void *last = op_raw_table_item(table, (uint32_t)table->count, item_size);

	free_slot(table, (size_t)(slot - table->slots));
	if (last != item) {
		slot_of(table, last, key_size, item_size)->number = number;
		memcpy(item, last, item_size);
	}
	table->count--;
}

void op_raw_table_clear(struct op_table *table)
{
	if (table->count)
		memset(table->slots, 0, 2 * table->capacity * sizeof(*table->slots));
	table->count = 0;
}

void op_raw_table_deinit(struct op_table *table)
{
	free(table->items);
	free(table->slots);
	memset(table, 0, sizeof(*table));
}
