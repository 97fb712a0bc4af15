#include "libop/session/write/frame_set.h"

/*
 * A free slot is 0. In any other, the bits under the mask hold an item's index plus one. The bits
 * above are those of the item's hash, so a probe seldom has to read an item that does not match.
 */

enum { FIRST_SLOT_COUNT = 1024 };

/* The slot that holds the frame, or the free one where it belongs. */
static inline uint32_t *probe(const struct op_frame_set *set, union op_stored_frame frame,
			      uint32_t hash)
{
	for (uint32_t at = hash & set->mask;; at = (at + 1) & set->mask) {
		uint32_t slot = set->slots[at];

		if (!slot)
			return &set->slots[at];
		if ((slot ^ hash) & ~set->mask)
			continue;

		const union op_stored_frame *item = &set->items[(slot & set->mask) - 1];

		if (item->words[0] == frame.words[0] && item->words[1] == frame.words[1])
			return &set->slots[at];
	}
}

static void grow(struct op_frame_set *set)
{
	size_t slot_count = set->slots ? 2 * ((size_t)set->mask + 1) : FIRST_SLOT_COUNT;

	free(set->slots);
	set->slots = op_alloc(slot_count, sizeof(*set->slots));
	set->mask = (uint32_t)(slot_count - 1);
	for (uint32_t index = 0; index < set->count; index++) {
		uint32_t hash = op_stored_frame_hash(set->items[index]);

		*probe(set, set->items[index], hash) = (hash & ~set->mask) | (index + 1);
	}
}

uint32_t op_frame_set_intern(struct op_frame_set *set, union op_stored_frame frame)
{
	/* At most three quarters of the slots are in use. */
	if (set->count >= (size_t)set->mask / 4 * 3)
		grow(set);

	uint32_t hash = op_stored_frame_hash(frame);
	uint32_t *slot = probe(set, frame, hash);

	if (!*slot) {
		op_vector_push(set, frame);
		*slot = (hash & ~set->mask) | (uint32_t)set->count;
	}
	return (*slot & set->mask) - 1;
}

uint32_t op_frame_set_find(const struct op_frame_set *set, union op_stored_frame frame)
{
	uint32_t slot = set->slots ? *probe(set, frame, op_stored_frame_hash(frame)) : 0;

	return slot ? (slot & set->mask) - 1 : OP_NO_SUCH_FRAME;
}

void op_frame_set_deinit(struct op_frame_set *set)
{
	free(set->slots);
	op_vector_deinit(set);
}
