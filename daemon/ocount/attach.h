/* Opens the counters for a target, so that each CPU or thread is counted exactly once. */
#ifndef DAEMON_OCOUNT_ATTACH_H
#define DAEMON_OCOUNT_ATTACH_H

#include "daemon/common/notices.h"
#include "daemon/ocount/counters.h"
#include "daemon/ocount/target.h"

/* command_pid is the forked command, which must not have called exec yet. set must be zeroed. */
int op_attach_counters(struct op_counter_set *set, const struct op_event_list *events,
		       const struct op_count_target *target, pid_t command_pid,
		       struct op_notices *notices, struct op_error *err);

/* Like op_counter_set_add, but on EMFILE it says how many descriptors site_count sites need. */
int op_attach_site(struct op_counter_set *set, int id, size_t site_count, struct op_error *err);

#endif
