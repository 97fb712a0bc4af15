/* Finds what the counters missed without the kernel saying so. They must have been read. */
#ifndef DAEMON_OCOUNT_GAPS_H
#define DAEMON_OCOUNT_GAPS_H

#include "daemon/notices.h"
#include "daemon/ocount/counters.h"
#include "daemon/ocount/target.h"
#include "daemon/operf/child.h"

/* Returns true if nothing at all of the command was counted. */
bool op_check_command_gaps(const struct op_counter_set *set, const struct op_child *child,
			   const char *name, struct op_notices *notices);

/* The counters have been enabled for at least open_ns. */
void op_check_cpu_gaps(const struct op_counter_set *set, const struct op_count_target *target,
		       uint64_t open_ns, struct op_notices *notices);

#endif
