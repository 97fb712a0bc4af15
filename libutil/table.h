/*
 * Typed hash tables. The items lie in one array, in order of insertion until one is removed, so
 * an item's index can serve as its id. An item's first member is called "key"; keys are compared
 * as bytes, so they must have no padding, and their size must be a multiple of 8.
 * All zeros is an empty table. Inserting or removing moves the items.
 */
#ifndef LIBUTIL_TABLE_H
#define LIBUTIL_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/vector.h"

struct op_table_slot {
	uint32_t hash;
	uint32_t number; /* the item's index plus one; 0 in a free slot */
};

struct op_table {
	OP_VECTOR_FIELDS(void);
	struct op_table_slot *slots; /* twice the capacity, a power of two */
};

#define OP_TABLE(type)                \
	union {                       \
		struct op_table raw;  \
		struct {              \
			type *items;  \
			size_t count; \
		};                    \
	}

#define OP_TABLE_CALL(function, table, key_pointer)                                  \
	({                                                                           \
		_Static_assert(sizeof((table)->items->key) % 8 == 0, "key size");    \
		const typeof((table)->items->key) *key_ = (key_pointer);             \
		(typeof((table)->items))function(&(table)->raw, key_, sizeof(*key_), \
						 sizeof(*(table)->items));           \
	})

/* The item with this key, or NULL. */
#define op_table_find(table, key) OP_TABLE_CALL(op_raw_table_find, table, key)

/* The item with this key. A new one is zero apart from its key. */
#define op_table_get(table, key) OP_TABLE_CALL(op_raw_table_get, table, key)

/* Like op_table_get, but gives the item's index. */
#define op_table_intern(table, key)                                          \
	({                                                                   \
		typeof((table)->items) interned_ = op_table_get(table, key); \
		(uint32_t)(interned_ - (table)->items);                      \
	})

/*
 * A lookup in a large table has two cache misses: the slot, then the item. To overlap them,
 * prefetch a key's slot well ahead of its lookup, and its item a few lookups ahead.
 */
#define op_table_fetch_slot(table, key) \
	op_raw_table_prefetch(&(table)->raw, op_hash_key(key, sizeof(*(key))))
#define op_table_fetch_item(table, key)                                             \
	op_raw_table_prefetch_item(&(table)->raw, op_hash_key(key, sizeof(*(key))), \
				   sizeof(*(table)->items))

/* The last item takes the place of the removed one. */
#define op_table_remove(table, item) \
	op_raw_table_remove(&(table)->raw, item, sizeof((item)->key), sizeof(*(table)->items))

/* Empties the table and keeps its memory. */
#define op_table_clear(table) op_raw_table_clear(&(table)->raw)
#define op_table_deinit(table) op_raw_table_deinit(&(table)->raw)

void op_raw_table_grow(struct op_table *table, size_t item_size);
void op_raw_table_remove(struct op_table *table, void *item, size_t key_size, size_t item_size);
void op_raw_table_clear(struct op_table *table);
void op_raw_table_deinit(struct op_table *table);

/* The rest is inline so that the key's size is a constant: this is the collector's inner loop. */
#define OP_INLINE static inline __attribute__((always_inline))

OP_INLINE uint32_t op_hash_key(const void *key, size_t size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < size; at += 8) {
		uint64_t word;

		memcpy(&word, (const char *)key + at, sizeof(word));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return (uint32_t)((hash * 0x9e3779b97f4a7c15ULL) >> 32);
}

OP_INLINE void *op_raw_table_item(const struct op_table *table, uint32_t number, size_t item_size)
{
	return (char *)table->items + (size_t)(number - 1) * item_size;
}

/* The slot that holds the key, or the free one where it belongs. */
OP_INLINE struct op_table_slot *op_raw_table_probe(const struct op_table *table, const void *key,
						   uint32_t hash, size_t key_size, size_t item_size)
{
	size_t mask = 2 * table->capacity - 1;

	for (size_t at = hash & mask;; at = (at + 1) & mask) {
		struct op_table_slot *slot = &table->slots[at];

		if (!slot->number)
			return slot;
		if (slot->hash == hash &&
		    memcmp(op_raw_table_item(table, slot->number, item_size), key, key_size) == 0)
			return slot;
	}
}

OP_INLINE void *op_raw_table_find(const struct op_table *table, const void *key, size_t key_size,
				  size_t item_size)
{
	if (!table->count)
		return NULL;

	const struct op_table_slot *slot =
		op_raw_table_probe(table, key, op_hash_key(key, key_size), key_size, item_size);

	return slot->number ? op_raw_table_item(table, slot->number, item_size) : NULL;
}

/* Without the asm, gcc drops calls of a function that does nothing but prefetch. */
OP_INLINE void op_prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

/* Starts fetching the slot of a key that is about to be looked up. */
OP_INLINE void op_raw_table_prefetch(const struct op_table *table, uint32_t hash)
{
	if (table->capacity)
		op_prefetch(&table->slots[hash & (2 * table->capacity - 1)]);
}

OP_INLINE void op_raw_table_prefetch_item(const struct op_table *table, uint32_t hash,
					  size_t item_size)
{
	uint32_t number =
		table->capacity ? table->slots[hash & (2 * table->capacity - 1)].number : 0;

	if (number)
		op_prefetch(op_raw_table_item(table, number, item_size));
}

/* Takes a hash that the caller computed. All keys of the table must then be hashed that way. */
OP_INLINE void *op_raw_table_get_hashed(struct op_table *table, const void *key, uint32_t hash,
					size_t key_size, size_t item_size)
{
	if (table->count == table->capacity)
		op_raw_table_grow(table, item_size);

	struct op_table_slot *slot = op_raw_table_probe(table, key, hash, key_size, item_size);

	if (slot->number)
		return op_raw_table_item(table, slot->number, item_size);
	slot->hash = hash;
	slot->number = (uint32_t)++table->count;

	void *item = op_raw_table_item(table, slot->number, item_size);

	memset(item, 0, item_size);
	memcpy(item, key, key_size);
	return item;
}

OP_INLINE void *op_raw_table_get(struct op_table *table, const void *key, size_t key_size,
				 size_t item_size)
{
	return op_raw_table_get_hashed(table, key, op_hash_key(key, key_size), key_size, item_size);
}

#endif
