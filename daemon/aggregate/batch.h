/*
 * What the aggregator hands on: a window, and the live images that it refers to. The recorder
 * thread copies those into the window, since only it knows their final build-ids or hashes.
 */
#ifndef DAEMON_AGGREGATE_BATCH_H
#define DAEMON_AGGREGATE_BATCH_H

#include "daemon/machine/images/live_image.h"
#include "libop/session/format/window.h"

struct op_batch {
	struct op_window window;
	OP_VECTOR(struct op_live_image *) images; /* by their ids in the window */
};

void op_batch_destroy(struct op_batch *batch);

/* Where batches go. The recorder implements it. */
struct op_batch_sink {
	/* An empty batch, to fill and then submit. */
	struct op_batch *(*new_batch)(void *context);
	void (*submit)(void *context, struct op_batch *batch);

	/* Batches are piling up, so submit no more for now. */
	bool (*is_behind)(void *context);
	void *context;
};

#endif
