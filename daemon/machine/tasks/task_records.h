/* Keeps the table of tasks up to date with the records. */
#ifndef DAEMON_MACHINE_TASKS_TASK_RECORDS_H
#define DAEMON_MACHINE_TASKS_TASK_RECORDS_H

#include "daemon/machine/tasks/tasks.h"
#include "daemon/source/record.h"

/* Takes a fork, exec, rename, mapping or exit. Returns the task that it changed, or NULL. */
struct op_task *op_tasks_apply(struct op_tasks *tasks, const struct op_record *record);

/*
 * Never returns NULL. A task that no record has announced is read from the host, or else named
 * "unknown".
 */
struct op_task *op_tasks_get(struct op_tasks *tasks, int32_t pid, int32_t tid, uint64_t time);

#endif
