/* Turns a stack into the key of an entry, by adding its images and callers to the open window. */
#ifndef DAEMON_AGGREGATE_ENTRY_KEYS_H
#define DAEMON_AGGREGATE_ENTRY_KEYS_H

#include "daemon/aggregate/batch.h"
#include "daemon/machine/machine.h"
#include "daemon/stacks/stack.h"

/* A window takes no more stack nodes, or no more entries, once it has this many of them. */
enum { OP_LARGEST_WINDOW = 1024 * 1024 };

struct op_key_maker {
	struct op_machine *machine;
	struct op_batch *batch; /* holds the open window */
	uint64_t window_serial; /* counts the windows, from 1 */

	/* Room for the stack in hand. */
	struct op_node nodes[OP_MAX_FRAMES];
	uint32_t node_hashes[OP_MAX_FRAMES];
};

/* Sets the key's image, offset and caller. The innermost frame comes first, and there is one. */
struct op_entry_key op_key_of_frames(struct op_key_maker *maker, const struct op_task *task,
				     enum op_stack_root root, const struct op_frame *frames,
				     size_t count);

/* Sets its event and moment too. */
struct op_entry_key op_key_of_sample(struct op_key_maker *maker,
				     const struct op_placed_sample *sample,
				     const struct op_stack *stack);

#endif
