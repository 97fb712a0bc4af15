#include "daemon/aggregate/throttles.h"

#include "libutil/units.h"

/* The kernel lifts a throttle at its next tick. A longer one means that the task slept. */
#define LONGEST_THROTTLE (10 * OP_MILLISECOND)

uint64_t op_throttles_track(struct op_throttles *throttles, const struct op_record *record,
			    struct op_ledger *ledger)
{
	uint64_t key = (uint64_t)record->cpu * OP_MAX_EVENTS + record->event;
	struct op_throttle *throttle = op_table_get(&throttles->table, &key);
	bool ends = record->kind == OP_RECORD_UNTHROTTLE && throttle->since &&
		    record->time > throttle->since;
	uint64_t length = ends ? record->time - throttle->since : 0;
	uint64_t while_busy = throttle->while_idle ? 0 : OP_MIN(length, LONGEST_THROTTLE);

	ledger->counts[OP_IDLE_THROTTLED_NS] += throttle->while_idle ? length : 0;
	ledger->counts[OP_THROTTLED_NS] += while_busy;
	throttle->since = record->kind == OP_RECORD_THROTTLE ? record->time : 0;

	/*
	 * The kernel limits the samples between two timer ticks. An idle CPU has no ticks, so it
	 * reaches the limit at any sampling rate.
	 */
	throttle->while_idle = record->pid == 0;
	return while_busy;
}

void op_throttles_deinit(struct op_throttles *throttles)
{
	op_table_deinit(&throttles->table);
}
