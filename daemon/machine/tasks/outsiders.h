/* Separates the target's records from those of other programs, if the source watches whole CPUs. */
#ifndef DAEMON_MACHINE_TASKS_OUTSIDERS_H
#define DAEMON_MACHINE_TASKS_OUTSIDERS_H

#include "daemon/machine/tasks/tasks.h"
#include "daemon/source/record.h"

/*
 * The target is the processes in the table and what they fork. Records that are about no task are
 * admitted. If an outsider has got the id of a task that has ended, that task is removed.
 */
bool op_target_admits(struct op_tasks *tasks, const struct op_record *record);

#endif
