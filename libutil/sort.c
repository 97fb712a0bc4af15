#include "libutil/sort.h"

#include <string.h>

#include "libutil/memory.h"

struct array {
	char *items;
	size_t count;
	size_t item_size;
	size_t key_offset;
};

static uint64_t key_at(const struct array *array, size_t index)
{
	uint64_t key;

	memcpy(&key, array->items + index * array->item_size + array->key_offset, sizeof(key));
	return key;
}

static void sort_by_byte(const struct array *from, char *to, unsigned shift)
{
	size_t starts[UINT8_MAX + 2] = { 0 };

	for (size_t i = 0; i < from->count; i++)
		starts[(uint8_t)(key_at(from, i) >> shift) + 1]++;
	for (size_t byte = 1; byte <= UINT8_MAX; byte++)
		starts[byte] += starts[byte - 1];
	for (size_t i = 0; i < from->count; i++) {
		size_t place = starts[(uint8_t)(key_at(from, i) >> shift)]++;

		memcpy(to + place * from->item_size, from->items + i * from->item_size,
		       from->item_size);
	}
}

/* The least significant byte comes first. A byte that is the same in all keys needs no pass. */
void op_sort_by_number(void *items, size_t count, size_t item_size, size_t key_offset)
{
	struct array array = { items, count, item_size, key_offset };
	uint64_t differing_bits = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing_bits |= key_at(&array, i) ^ key_at(&array, 0);
		is_sorted &= key_at(&array, i - 1) <= key_at(&array, i);
	}
	if (is_sorted)
		return;

	auto_free char *spare = op_resize(NULL, count, item_size);

	for (unsigned shift = 0; shift < 64; shift += 8) {
		char *to = array.items == spare ? items : spare;

		if (!(uint8_t)(differing_bits >> shift))
			continue;
		sort_by_byte(&array, to, shift);
		array.items = to;
	}
	if (array.items == spare)
		memcpy(items, spare, count * item_size);
}
