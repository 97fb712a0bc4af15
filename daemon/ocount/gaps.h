/* Detects time that the counters missed without any error from the kernel. Read them first. */
#ifndef DAEMON_OCOUNT_GAPS_H
#define DAEMON_OCOUNT_GAPS_H

#include "daemon/common/child.h"
#include "daemon/common/notices.h"
#include "daemon/ocount/counters.h"
#include "daemon/ocount/target.h"

/*
 * The kernel detaches counters at the exec of a setuid, setgid, unreadable or file-capability
 * program. If path may be one, this opens an extra counter that shows whether that happened.
 * Otherwise it returns -1.
 */
int op_open_exec_witness(const char *path, pid_t pid);

/* Returns true if nothing at all of the command was counted. witness_fd may be -1. */
bool op_check_command_gaps(const struct op_counter_set *set, const struct op_child *child,
			   int witness_fd, struct op_notices *notices);

/* Warns of CPUs that went offline or online. The counters were enabled for at least open_ns. */
void op_check_cpu_gaps(const struct op_counter_set *set, const struct op_count_target *target,
		       uint64_t open_ns, struct op_notices *notices);

#endif
