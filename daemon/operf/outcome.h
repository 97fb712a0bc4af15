/* The messages with which operf ends: what it recorded, or why it recorded nothing. */
#ifndef DAEMON_OPERF_OUTCOME_H
#define DAEMON_OPERF_OUTCOME_H

#include "daemon/operf/request.h"
#include "daemon/source/perf/plan.h"
#include "libop/session/format/window.h"

struct op_recording_outcome {
	struct op_ledger ledger;
	uint64_t elapsed_ns; /* from the end of --delay */
	uint64_t command_cpu_ns; /* set only if the command was sampled from start to end */
	bool has_sampled; /* false if it was paused throughout */
	bool missed_start_trigger;
};

void op_print_outcome(const struct op_recording_request *request, const struct op_plan *plan,
		      const struct op_recording_outcome *outcome);

#endif
