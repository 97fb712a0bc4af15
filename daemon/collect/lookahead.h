/*
 * Spreads the unwinding of a large machine's samples over helper threads.
 *
 * Records pass through it in their order, a group at a time. While the draining thread handles one
 * group and reads the next, the helpers unwind the samples of the group between. They work on
 * snapshots of the processes, so they need no locks. If a process has changed by the time that its
 * sample is handled, their work is dropped, and the draining thread walks that stack itself.
 */
#ifndef DAEMON_COLLECT_LOOKAHEAD_H
#define DAEMON_COLLECT_LOOKAHEAD_H

#include "daemon/common/notices.h"
#include "daemon/machine/machine.h"
#include "daemon/stacks/stack.h"

struct op_lookahead;

/* The pointers are borrowed. */
struct op_lookahead_options {
	unsigned helpers; /* from 1 to OP_MOST_WALKERS - 1 */
	struct op_machine *machine;
	size_t longest_chain;
	struct op_notices *notices;
	op_record_handler *handle;
	void *context;
};

/* How many helpers a machine needs if all its CPUs are busy. 0 for all but large ones. */
unsigned op_helpers_needed(size_t cpu_count, uint64_t samples_a_second_each);

/* The threads are started only when a read first has a whole group of records. */
struct op_lookahead *op_lookahead_create(const struct op_lookahead_options *options);
void op_lookahead_destroy(struct op_lookahead *lookahead);

/* Give this to the source's read, and call op_lookahead_finish when that has returned. */
op_record_handler op_lookahead_add;
void op_lookahead_finish(struct op_lookahead *lookahead);

/* For the handler: what a helper has found for this sample, or NULL. */
const struct op_user_frames *op_lookahead_frames(const struct op_lookahead *lookahead,
						 const struct op_placed_sample *sample);

/* Drops the helpers' unused unwind tables. Call this between reads. */
void op_lookahead_sweep(struct op_lookahead *lookahead, uint64_t now);

#endif
