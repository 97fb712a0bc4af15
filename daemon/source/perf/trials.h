/* Opens trial events, to learn what this kernel and our rights allow of a plan. */
#ifndef DAEMON_SOURCE_PERF_TRIALS_H
#define DAEMON_SOURCE_PERF_TRIALS_H

#include "daemon/source/perf/plan.h"

/* Sets the plan's features, and cuts its events down to what opens. Each cut gives a notice. */
int op_try_plan(struct op_plan *plan, bool wants_branches, struct op_notices *notices,
		struct op_error *err);

#endif
