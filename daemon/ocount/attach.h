/* Gives a target its counters, so that each CPU or thread is counted once. */
#ifndef DAEMON_OCOUNT_ATTACH_H
#define DAEMON_OCOUNT_ATTACH_H

#include "daemon/common/notices.h"
#include "daemon/ocount/counters.h"
#include "daemon/ocount/target.h"

/* command_pid is that of a command which has not yet called exec. The set starts out zeroed. */
int op_attach_counters(struct op_counter_set *set, const struct op_event_list *events,
		       const struct op_count_target *target, pid_t command_pid,
		       struct op_notices *notices, struct op_error *err);

/* op_counter_set_add, with an error that says how many open files site_count sites would need. */
int op_attach_site(struct op_counter_set *set, int id, size_t site_count, struct op_error *err);

#endif
