/* Reads the part of a stack table that one segment uses. Everyone else uses segment.h. */
#ifndef LIBOP_SESSION_READ_STACK_FILES_H
#define LIBOP_SESSION_READ_STACK_FILES_H

#include "libop/session/read/index.h"

/* Stands for a leaf that was lost to damage. No function has this offset, nor context this id. */
#define OP_DAMAGED_LEAF ((struct op_leaf){ UINT64_MAX, OP_ROOT_CALLER_NOT_FOUND, UINT32_MAX })

/* Damage is not an error in either: it adds to the segment's damaged_blocks. */
int op_read_nodes(struct op_segment *segment, struct op_error *err);
int op_read_leaves(struct op_segment *segment, struct op_error *err);

#endif
