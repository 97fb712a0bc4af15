/* Turns the events that were asked for into those that this kernel will count, by trying them. */
#ifndef DAEMON_OCOUNT_PROBE_H
#define DAEMON_OCOUNT_PROBE_H

#include "daemon/common/notices.h"
#include "daemon/ocount/target.h"
#include "libop/event/event.h"

/* Gives notice of every way in which a count will differ from what was asked for. */
int op_probe_counted_events(struct op_event_list *events, const struct op_count_target *target,
			    struct op_notices *notices, struct op_error *err);

#endif
