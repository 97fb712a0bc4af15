/* For how long the kernel has held sampling back. All zeros is a start. */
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

/* Adds a throttle that the record ends to the ledger. Returns its length, unless it was idle time.
 */
uint64_t op_throttles_track(struct op_throttles *throttles, const struct op_record *record,
			    struct op_ledger *ledger);
void op_throttles_deinit(struct op_throttles *throttles);

#endif
