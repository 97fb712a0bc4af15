/* Statistics of a run with triggers, and the notices that help the user interpret its results. */
#ifndef DAEMON_TRIGGER_OUTCOME_H
#define DAEMON_TRIGGER_OUTCOME_H

#include "daemon/common/notices.h"
#include "daemon/trigger/options.h"

struct op_trigger_outcome {
	uint64_t hits; /* of any breakpoint */
	uint64_t starts;
	uint64_t stops;
	uint64_t threads;
	uint64_t measured_threads;
	bool found_start; /* some program had the start trigger's function or address */
	bool found_stop;
	struct op_words programs; /* in which the start was hit */
};

void op_explain_outcome(const struct op_trigger_outcome *outcome,
			const struct op_triggers *triggers, struct op_notices *notices);

#endif
