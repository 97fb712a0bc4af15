/* Reads many rings as one stream of records, in time order and without copying. */
#ifndef DAEMON_SOURCE_PERF_RING_MERGE_H
#define DAEMON_SOURCE_PERF_RING_MERGE_H

#include "daemon/source/perf/decode.h"
#include "daemon/source/perf/ring.h"

enum op_ring_role { OP_SAMPLE_RING, OP_TASK_RING, OP_RING_ROLES };

/* One ring, with the CPU and the kind of records that it is for. */
struct op_feed {
	struct op_ring ring;
	enum op_ring_role role;
	int cpu;
	int fd; /* of the event that owns the ring */
};

struct op_feeds {
	OP_VECTOR_FIELDS(struct op_feed);
};

struct op_ring_head {
	uint64_t time;
	struct op_feed *feed;
};

struct op_ring_merge {
	struct op_lender lender;
	struct op_feeds *feeds; /* which may grow, and so move, while samples are on loan */
	size_t current_feed; /* that of the record that is being handled */

	OP_VECTOR(struct op_ring_head) heap;
	bool saw_busy_ring; /* in the last pass, a quarter of a sample ring or more was waiting */
	bool saw_full_ring; /* for the caller to clear */
	uint64_t scratch[OP_MAX_RECORD_SIZE / sizeof(uint64_t)];
};

/*
 * Hands over every record up to the time "limit", which must have been read from the clock before
 * the call. The fork or mapping that a sample depends on was complete before the sample was taken,
 * so it is then visible too, whichever CPU's ring it is in. Later records stay where they are.
 */
void op_ring_merge_read(struct op_ring_merge *merger, struct op_feeds *feeds,
			const struct op_record_layout *layout, uint64_t limit,
			op_record_handler *handle, void *context);
void op_ring_merge_deinit(struct op_ring_merge *merger);

#endif
