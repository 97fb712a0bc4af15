/* Runs op_runtime_probe on mapped files, on a lookup thread, since reading them may be slow. */
#ifndef DAEMON_STACKS_PROBE_QUEUE_H
#define DAEMON_STACKS_PROBE_QUEUE_H

#include "daemon/host/lookup.h"
#include "daemon/machine/machine.h"

/* Set the first two members, and leave the rest zero. */
struct op_probe_queue {
	const struct op_host *host;
	struct op_lookup_thread *thread;
	OP_VECTOR(struct op_queued_probe *) pending;
};

/* The lookup thread must have finished. */
void op_probe_queue_deinit(struct op_probe_queue *queue);

/* Starts to probe the mapping's image, whose probe_state becomes OP_PROBE_RUNNING. */
void op_probe_queue_add(struct op_probe_queue *queue, const struct op_task *task,
			const struct op_mapping *mapping);

/* Stores the results of finished probes in their images, and marks those OP_PROBE_DONE. */
void op_probe_queue_collect(struct op_probe_queue *queue);

#endif
