/* Notices about events that the kernel did not sample all the time, and what would help. */
#ifndef DAEMON_SOURCE_PERF_SHORTFALL_H
#define DAEMON_SOURCE_PERF_SHORTFALL_H

#include "daemon/common/notices.h"
#include "libop/session/format/window.h"

struct op_shortfall {
	struct op_event_time time; /* zero for an event that needs no counter */
	uint64_t throttled_ns;
	uint64_t weight; /* of its samples, unscaled */
	uint64_t rate_limit; /* kernel.perf_event_max_sample_rate, which the kernel may lower */
};

/* The current value of that limit. */
uint64_t op_sample_rate_limit(void);

void op_explain_multiplexing(const struct op_event *event, const struct op_shortfall *shortfall,
			     struct op_notices *notices);
void op_explain_throttling(const struct op_event *event, const struct op_shortfall *shortfall,
			   struct op_notices *notices);

#endif
