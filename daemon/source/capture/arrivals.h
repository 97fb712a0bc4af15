/*
 * What a BPF program has sent with a sample waits here until the sample is read from its own ring.
 * The two are matched by their queue, their time and a tag.
 */
#ifndef DAEMON_SOURCE_CAPTURE_ARRIVALS_H
#define DAEMON_SOURCE_CAPTURE_ARRIVALS_H

#include "libutil/buffer.h"

struct op_arrival {
	uint64_t began_at;
	uint64_t ended_at;
	uint64_t tag;

	/* Where its bytes are in its queue. */
	size_t offset;
	size_t size;
};

/* What one CPU has sent, in order. The arrivals before "next" are done with. */
struct op_arrival_queue {
	OP_VECTOR(struct op_arrival) arrivals;
	struct op_buffer bytes;
	size_t next;
};

struct op_arrivals {
	uint64_t tolerance_ns;
	OP_VECTOR(struct op_arrival_queue) queues;
};

/* period_ns is the usual time between two samples. */
void op_arrivals_init(struct op_arrivals *arrivals, uint64_t period_ns);

/* Drops them all. More can be added after that. */
void op_arrivals_clear(struct op_arrivals *arrivals);

/* Set the first three fields. Bytes go to the queue's last arrival, in multiples of eight. */
void op_arrivals_add(struct op_arrivals *arrivals, size_t queue, struct op_arrival arrival);
void op_arrivals_append(struct op_arrivals *arrivals, size_t queue, const void *bytes, size_t size);

/* Call once all samples up to this time have been read. */
void op_arrivals_drop_older(struct op_arrivals *arrivals, uint64_t time);

/* The bytes that came with a sample, or NULL. They are valid until any are added or dropped. */
const void *op_arrivals_take(struct op_arrivals *arrivals, size_t queue, uint64_t time,
			     uint64_t tag, size_t *size);

#endif
