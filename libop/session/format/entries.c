#include "libop/session/format/entries.h"

enum { HAS_CALLERS = 1, HAS_WEIGHTS = 2, HAS_MOMENTS = 4, KNOWN_COLUMNS = 7 };

int op_entry_compare(const void *left, const void *right)
{
	const struct op_entry_key *a = left;
	const struct op_entry_key *b = right;

	if (a->image != b->image)
		return OP_COMPARE(a->image, b->image);
	if (a->event != b->event)
		return OP_COMPARE(a->event, b->event);
	if (a->context != b->context)
		return OP_COMPARE(a->context, b->context);
	if (a->offset != b->offset)
		return OP_COMPARE(a->offset, b->offset);
	return a->caller != b->caller ? OP_COMPARE(a->caller, b->caller) :
					OP_COMPARE(a->moment, b->moment);
}

enum { KEY_WORDS = 4 };

/* One word of the key as a sort key. Word 0 is the least significant. */
static inline uint64_t key_word(const struct op_entry_key *key, unsigned word)
{
	const uint64_t words[KEY_WORDS] = { (uint64_t)key->caller << 24 | key->moment, key->offset,
					    (uint64_t)key->event << 32 | key->context, key->image };

	return words[word];
}

static void sort_by_byte(const struct op_entries *from, struct op_entry *to, unsigned word,
			 unsigned shift)
{
	size_t starts[UINT8_MAX + 2] = { 0 };

	op_each (entry, from)
		starts[(uint8_t)(key_word(&entry->key, word) >> shift) + 1]++;
	for (size_t i = 1; i <= UINT8_MAX; i++)
		starts[i] += starts[i - 1];
	op_each (entry, from)
		to[starts[(uint8_t)(key_word(&entry->key, word) >> shift)]++] = *entry;
}

/* This is an LSD radix sort, which skips the many bytes that are equal in all keys. */
void op_entries_sort(struct op_entries *entries, struct op_entries *spare)
{
	uint64_t differing[KEY_WORDS] = { 0 };

	op_vector_reserve(spare, entries->count);
	spare->count = entries->count;
	op_each (entry, entries) {
		for (unsigned word = 0; word < KEY_WORDS; word++)
			differing[word] |= key_word(&entry->key, word) ^
					   key_word(&entries->items[0].key, word);
	}
	for (unsigned word = 0; word < KEY_WORDS; word++) {
		for (unsigned shift = 0; shift < 64; shift += 8) {
			struct op_entries unsorted = *entries;

			if (!(uint8_t)(differing[word] >> shift))
				continue;
			sort_by_byte(entries, spare->items, word, shift);
			*entries = *spare;
			*spare = unsorted;
		}
	}
}

/* A group is stored column by column, because similar numbers compress best side by side. */
static void encode_group(const struct op_entry *first, const struct op_entry *end,
			 struct op_buffer *payload)
{
	uint64_t period = first->count ? first->weight / first->count : 0;
	uint64_t offset = 0;
	int64_t caller = 0;
	int64_t moment = 0;
	unsigned columns = 0;

	for (const struct op_entry *entry = first; entry < end; entry++) {
		if (entry->key.caller != OP_NO_STACK)
			columns |= HAS_CALLERS;
		if (entry->weight != entry->count * period)
			columns |= HAS_WEIGHTS;
		if (entry->key.moment)
			columns |= HAS_MOMENTS;
	}
	op_buffer_put_varint(payload, first->key.event);
	op_buffer_put_varint(payload, first->key.context);
	op_buffer_put_varint(payload, period);
	op_buffer_put_varint(payload, columns);
	op_buffer_put_varint(payload, (uint64_t)(end - first));

	for (const struct op_entry *entry = first; entry < end; entry++) {
		op_buffer_put_varint(payload, entry->key.offset - offset);
		offset = entry->key.offset;
	}
	for (const struct op_entry *entry = first; entry < end; entry++)
		op_buffer_put_varint(payload, entry->count);
	for (const struct op_entry *entry = first; (columns & HAS_CALLERS) && entry < end;
	     entry++) {
		op_buffer_put_signed(payload, entry->key.caller - caller);
		caller = entry->key.caller;
	}
	for (const struct op_entry *entry = first; (columns & HAS_WEIGHTS) && entry < end; entry++)
		op_buffer_put_signed(payload, (int64_t)(entry->weight - entry->count * period));
	for (const struct op_entry *entry = first; (columns & HAS_MOMENTS) && entry < end;
	     entry++) {
		op_buffer_put_signed(payload, entry->key.moment - moment);
		moment = entry->key.moment;
	}
}

void op_entries_encode(const struct op_entry *entries, size_t count, struct op_buffer *payload)
{
	size_t first = 0;

	for (size_t i = 1; i <= count; i++) {
		if (i < count && entries[i].key.event == entries[first].key.event &&
		    entries[i].key.context == entries[first].key.context)
			continue;
		encode_group(&entries[first], &entries[i], payload);
		first = i;
	}
}

/* Returns the bits of the columns that follow those it has decoded. */
static uint64_t decode_group(struct op_cursor *payload, uint32_t image, struct op_entries *entries)
{
	struct op_entry_key key = { .image = image };

	key.event = op_cursor_below(payload, UINT8_MAX);
	key.context = op_cursor_below(payload, UINT32_MAX);

	uint64_t period = op_cursor_varint(payload);
	uint64_t columns = op_cursor_varint(payload);
	uint64_t unknown_columns = columns & ~(uint64_t)KNOWN_COLUMNS;
	uint32_t count = op_cursor_count(payload);
	uint32_t caller = 0;
	uint32_t moment = 0;

	if (!count)
		return unknown_columns;
	op_vector_reserve(entries, entries->count + count);

	struct op_entry *group = entries->items + entries->count;

	entries->count += count;
	for (uint32_t i = 0; i < count; i++) {
		key.offset += op_cursor_varint(payload);
		group[i].key = key;
	}
	for (uint32_t i = 0; i < count; i++) {
		group[i].count = op_cursor_varint(payload);
		group[i].weight = group[i].count * period;
	}
	for (uint32_t i = 0; (columns & HAS_CALLERS) && i < count; i++) {
		caller += (uint32_t)op_cursor_signed(payload);
		group[i].key.caller = caller;
	}
	for (uint32_t i = 0; (columns & HAS_WEIGHTS) && i < count; i++)
		group[i].weight += (uint64_t)op_cursor_signed(payload);
	for (uint32_t i = 0; (columns & HAS_MOMENTS) && i < count; i++) {
		moment += (uint32_t)op_cursor_signed(payload);
		group[i].key.moment = moment;
	}
	return unknown_columns;
}

bool op_entries_decode(struct op_cursor *payload, uint32_t image, struct op_entries *entries,
		       bool *has_unknown_data)
{
	while (payload->left) {
		int unknown_columns = __builtin_popcountll(decode_group(payload, image, entries));

		/* Each of those starts with its size, so that it can be skipped. */
		for (int i = 0; i < unknown_columns; i++)
			op_cursor_bytes(payload);
		*has_unknown_data |= unknown_columns && !payload->failed;
	}
	return !payload->failed;
}
