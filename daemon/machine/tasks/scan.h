/* Reads processes from the host, when there are no records of them. */
#ifndef DAEMON_MACHINE_TASKS_SCAN_H
#define DAEMON_MACHINE_TASKS_SCAN_H

#include "daemon/host/lookup.h"
#include "daemon/machine/tasks/tasks.h"

enum op_scan_reason {
	/* No sample is older than the scan. */
	OP_SCAN_AT_START,

	/*
	 * Samples from before the scan are still to come, and must not be placed in newer mappings.
	 */
	OP_SCAN_AFTER_GAP,
};

/* False if the process is gone. */
bool op_scan_process(struct op_tasks *tasks, int32_t pid, enum op_scan_reason reason);

/* Scans all of the target's processes, before sampling starts. */
void op_scan_processes(struct op_tasks *tasks, const struct op_pids *pids);

/* A scan after a gap, which reads the processes on the lookup thread. */
struct op_rescan;

/* All of the host's processes, or those in the table with the children that they have started. */
struct op_rescan_scope {
	bool is_whole_system;
	uint64_t children_from; /* a time since boot; older children are not in the target */
};

struct op_rescan *op_rescan_start(const struct op_tasks *tasks, struct op_lookup_thread *lookups,
				  struct op_rescan_scope scope);
bool op_rescan_is_done(const struct op_rescan *rescan);

/*
 * Call this once the rescan is done. It puts what was found into the table. Tasks that were not
 * found are removed if the target is the whole system, and otherwise marked as ended.
 */
void op_rescan_apply(const struct op_rescan *rescan, struct op_tasks *tasks);
void op_rescan_destroy(struct op_rescan *rescan);

#endif
