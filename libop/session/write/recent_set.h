/*
 * Remembers roughly which hashes it has been given lately, in a fixed amount of memory. It is a
 * Bloom filter with one hash function, which forgets everything once a quarter of its bits are set.
 */
#ifndef LIBOP_SESSION_WRITE_RECENT_SET_H
#define LIBOP_SESSION_WRITE_RECENT_SET_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/memory.h"

enum { OP_RECENT_SET_BITS = 1 << 20 };

/* All zeros is an empty set. */
struct op_recent_set {
	uint8_t *bits;
	uint32_t count;
};

static inline void op_recent_set_deinit(struct op_recent_set *set)
{
	free(set->bits);
	*set = (struct op_recent_set){ 0 };
}

/* Adds the hash, and returns whether the set seemed to have it already. */
static inline bool op_recent_set_add(struct op_recent_set *set, uint32_t hash)
{
	if (set->count >= OP_RECENT_SET_BITS / 4)
		op_recent_set_deinit(set);
	if (!set->bits)
		set->bits = op_alloc(OP_RECENT_SET_BITS / 8, 1);

	uint8_t *byte = &set->bits[hash % OP_RECENT_SET_BITS / 8];
	uint8_t bit = (uint8_t)(1 << hash % 8);
	bool was_set = *byte & bit;

	*byte |= bit;
	set->count += !was_set;
	return was_set;
}

#endif
