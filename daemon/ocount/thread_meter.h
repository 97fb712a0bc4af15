/* Per-thread counters for triggers, which enable and disable them. */
#ifndef DAEMON_OCOUNT_THREAD_METER_H
#define DAEMON_OCOUNT_THREAD_METER_H

#include "daemon/ocount/counters.h"
#include "daemon/trigger/threads.h"

struct op_thread_site {
	uint64_t key;
	size_t index; /* among the set's sites */
};

struct op_thread_sites {
	struct op_counter_set *set;
	OP_TABLE(struct op_thread_site) living;
};

/* Use this instead of op_attach_counters. The command must not have called exec yet. */
int op_thread_sites_init(struct op_thread_sites *sites, struct op_counter_set *set,
			 const struct op_event_list *events, pid_t command_pid,
			 struct op_error *err);
void op_thread_sites_deinit(struct op_thread_sites *sites);

struct op_thread_meter op_thread_sites_meter(struct op_thread_sites *sites);

#endif
