/*
 * The table of tasks (threads), as they were at the time of the latest record. task_records.h and
 * scan.h fill it.
 */
#ifndef DAEMON_MACHINE_TASKS_TASKS_H
#define DAEMON_MACHINE_TASKS_TASKS_H

#include "daemon/machine/tasks/process.h"
#include "libop/session/format/run.h"

/* The context of the task's last sample, cached for daemon/aggregate/contexts.c. */
struct op_context_cache {
	uint64_t window_serial; /* 0 if it is stale */
	uint64_t cgroup;
	int cpu;
	uint32_t context;
};

/* Of its latest samples, for daemon/stacks/depth.c. */
struct op_depth_counts {
	uint16_t walked;
	uint16_t too_deep;
};

struct op_task {
	int32_t tid;
	struct op_process *process;
	char comm[OP_COMM_SIZE];
	char *cgroup; /* only on kernels whose samples carry no cgroup id */
	bool exited;

	/* The time of its latest record. Once it has exited, it is removed a second later. */
	uint64_t last_seen;

	unsigned scan; /* the number of the latest scan of /proc that found it */

	struct op_depth_counts depth;
	uint64_t script_hint; /* see struct op_blocked_thread */

	/* These belong to daemon/aggregate/, and are here to save it a lookup for each sample. */
	struct op_context_cache cache;
	OP_VECTOR(uint64_t) counters; /* by CPU and event; see is_duplicate in filter.c */
};

struct op_task_slot {
	uint64_t key;
	struct op_task *task;
};

/* Set the first three, and leave the rest zero. */
struct op_tasks {
	const struct op_host *host;
	struct op_image_table *images;
	unsigned keeps; /* OP_KEEP_THREADS and OP_KEEP_ARGUMENTS */
	OP_TABLE(struct op_task_slot) by_tid;
	unsigned scan; /* counts the scans of all processes */
};

/* Removes all tasks. The table can be used again. */
void op_tasks_deinit(struct op_tasks *tasks);

struct op_task *op_tasks_find(const struct op_tasks *tasks, int32_t tid);
struct op_task *op_tasks_find_in_process(const struct op_tasks *tasks, int32_t pid, int32_t tid);

void op_tasks_list_processes(const struct op_tasks *tasks, struct op_pids *living);

/* Adds a task to the process, in place of any task that had this tid. */
struct op_task *op_tasks_put(struct op_tasks *tasks, struct op_process *process, int32_t tid,
			     const char *comm);
void op_tasks_remove(struct op_tasks *tasks, struct op_task_slot *slot);

/* Makes the process's arguments due to be read, if they are kept. Its program must be known. */
void op_tasks_want_arguments(const struct op_tasks *tasks, struct op_process *process);

/* A task that has exited stays in the table until a sweep, since it is sampled as it dies. */
void op_task_end(struct op_task *task, uint64_t time);
void op_tasks_sweep(struct op_tasks *tasks, uint64_t now);

static inline struct op_image_user op_task_as_user(const struct op_task *task,
						   const struct op_mapping *mapping)
{
	return (struct op_image_user){ task->process->pid, task->tid, task->process->parent,
				       mapping->start, mapping->end };
}

#endif
