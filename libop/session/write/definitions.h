/* Writes the blocks of an index that define strings, images, attribute sets and contexts. */
#ifndef LIBOP_SESSION_WRITE_DEFINITIONS_H
#define LIBOP_SESSION_WRITE_DEFINITIONS_H

#include "libop/session/write/stack_table.h"

/* By kind and id: whether one segment's index defines it. All zeros is an empty index. */
struct op_defined_ids {
	OP_VECTOR(bool) of_kind[OP_DEFINITION_KINDS];
};

void op_defined_ids_deinit(struct op_defined_ids *defined);

/*
 * Fills in the map for the images, attribute sets and contexts of its window, with ids from the
 * stack table. Appends to blocks the definitions that the index does not have yet.
 */
void op_define_ids(struct op_defined_ids *defined, struct op_stack_table *stacks,
		   struct op_id_map *map, struct op_buffer *blocks);

#endif
