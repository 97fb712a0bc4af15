/* Opening a perf event, and the attributes that all of ours start from. */
#ifndef DAEMON_SOURCE_PERF_OPEN_H
#define DAEMON_SOURCE_PERF_OPEN_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "daemon/host/host.h"
#include "libop/session/format/run.h"

struct op_target {
	enum op_target_kind kind;
	pid_t pid; /* of the process, or of the command, which has not yet called exec */
	const struct op_pids *other_pids; /* further processes, or NULL */
	bool has_children; /* the descendants that the processes have already are in it too */
	bool is_by_thread; /* triggers switch each thread's sampling on and off */
};

/* perf_event_open. tid is -1 for all tasks, and cgroup_fd -1 for all cgroups. */
int op_open_event(struct perf_event_attr *attr, pid_t tid, int cpu, int cgroup_fd);

/* An event that counts nothing and starts disabled, with our clock and our common fields. */
struct perf_event_attr op_dummy_attr(void);

/* A dummy event to map a ring from. It wakes its reader when this many bytes are waiting. */
struct perf_event_attr op_ring_owner_attr(uint32_t wakeup_bytes);

#endif
