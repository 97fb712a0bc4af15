/* Measures for how long the kernel has throttled sampling. Start with all zeros. */
#ifndef DAEMON_AGGREGATE_THROTTLES_H
#define DAEMON_AGGREGATE_THROTTLES_H

#include "daemon/source/record.h"
#include "libop/session/format/window.h"

struct op_throttle {
	uint64_t key; /* CPU and event */
	uint64_t since;
	bool while_idle;
};

struct op_throttles {
	OP_TABLE(struct op_throttle) table;
};

/*
 * If the record ends a throttle, adds that to the ledger and returns its length. A throttle of an
 * idle CPU costs no samples of interest, and returns 0.
 */
uint64_t op_throttles_track(struct op_throttles *throttles, const struct op_record *record,
			    struct op_ledger *ledger);
void op_throttles_deinit(struct op_throttles *throttles);

#endif
