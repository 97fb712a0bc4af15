/* Turns a recording's attributes into the events of a run. */
#ifndef DAEMON_SOURCE_PERF_DATA_EVENTS_H
#define DAEMON_SOURCE_PERF_DATA_EVENTS_H

#include "daemon/common/notices.h"
#include "daemon/source/perf_data/description.h"

/* Sets each attribute's event. Those that take no samples get none. */
int op_perf_list_events(struct op_perf_description *description, struct op_event_list *events,
			struct op_notices *notices, struct op_error *err);

#endif
