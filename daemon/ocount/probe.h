/* Tries to open each requested event, and adjusts it to what this kernel will count. */
#ifndef DAEMON_OCOUNT_PROBE_H
#define DAEMON_OCOUNT_PROBE_H

#include "daemon/common/notices.h"
#include "daemon/ocount/target.h"
#include "libop/event/event.h"

/* Adds a notice for each way in which a count will differ from the request. */
int op_probe_counted_events(struct op_event_list *events, const struct op_count_target *target,
			    struct op_notices *notices, struct op_error *err);

#endif
