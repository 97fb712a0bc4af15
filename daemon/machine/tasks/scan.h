/* Learns about processes from /proc, where no records tell of them. */
#ifndef DAEMON_MACHINE_TASKS_SCAN_H
#define DAEMON_MACHINE_TASKS_SCAN_H

#include "daemon/machine/tasks/tasks.h"

enum op_scan_reason {
	/* No sample is older than the scan. */
	OP_SCAN_AT_START,

	/* Older samples are still to come. What has changed meanwhile must not name them. */
	OP_SCAN_AFTER_GAP,
};

/* False if it is gone. */
bool op_scan_process(struct op_tasks *tasks, int32_t pid, enum op_scan_reason reason);

/* These two also drop the tasks that are gone. */
void op_scan_system(struct op_tasks *tasks, enum op_scan_reason reason);
void op_scan_known_processes(struct op_tasks *tasks, enum op_scan_reason reason);

#endif
