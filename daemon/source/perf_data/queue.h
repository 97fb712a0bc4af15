/*
 * Sorts a recording's records by time. perf writes out each CPU's ring in turn, in rounds. No
 * record is older than the newest record of two rounds before, so those up to that time can be
 * released.
 */
#ifndef DAEMON_SOURCE_PERF_DATA_QUEUE_H
#define DAEMON_SOURCE_PERF_DATA_QUEUE_H

#include "daemon/source/perf_data/format.h"
#include "libutil/vector.h"

struct op_queued_record {
	uint64_t time;
	uint64_t number; /* it breaks ties */
	struct perf_event_header *record;
};

/* All zeros is an empty one. */
struct op_perf_queue {
	OP_VECTOR(struct op_queued_record) records;
	size_t taken;
	size_t ready; /* the records before this one are sorted, and may be taken */
	size_t bytes;
	uint64_t added;
	uint64_t latest;
	uint64_t latest_of_last_round;
};

/*
 * Takes over the record. Old versions of perf mark no rounds, so a queue that has grown too large
 * releases its older half.
 */
void op_perf_queue_add(struct op_perf_queue *queue, struct perf_event_header *record,
		       uint64_t time);
void op_perf_queue_end_round(struct op_perf_queue *queue);
void op_perf_queue_release_all(struct op_perf_queue *queue);

/* Returns NULL if no record is ready. */
const struct op_queued_record *op_perf_queue_first(const struct op_perf_queue *queue);
void op_perf_queue_pop(struct op_perf_queue *queue);

void op_perf_queue_deinit(struct op_perf_queue *queue);

#endif
