/*
 * Interns the nodes or the leaves of a stack table. It is a hash table like OP_TABLE, but its slots
 * take a third of the memory, which matters for a table that lasts an hour.
 */
#ifndef LIBOP_SESSION_WRITE_FRAME_SET_H
#define LIBOP_SESSION_WRITE_FRAME_SET_H

#include "libop/session/format/window.h"

union op_stored_frame {
	struct op_node node;
	struct op_leaf leaf;
	uint64_t words[2];
};

static inline uint32_t op_stored_frame_hash(union op_stored_frame frame)
{
	return op_hash_key(frame.words, sizeof(frame.words));
}

/* All zeros is an empty set. The items are in the order in which they were added. */
struct op_frame_set {
	OP_VECTOR_FIELDS(union op_stored_frame);
	uint32_t *slots;
	uint32_t mask; /* the number of slots, which is a power of two, minus one */
};

#define OP_NO_SUCH_FRAME UINT32_MAX

/* These return the frame's index. op_frame_set_find returns OP_NO_SUCH_FRAME if it is absent. */
uint32_t op_frame_set_intern(struct op_frame_set *set, union op_stored_frame frame);
uint32_t op_frame_set_find(const struct op_frame_set *set, union op_stored_frame frame);
void op_frame_set_deinit(struct op_frame_set *set);

#endif
