/* The threads and processes being sampled, as they were at the time of the latest record. */
#ifndef DAEMON_MACHINE_TASKS_TASKS_H
#define DAEMON_MACHINE_TASKS_TASKS_H

#include "daemon/host/live/proc.h"
#include "daemon/machine/images/image_table.h"
#include "daemon/machine/tasks/address_space.h"

/* One program in one process: an exec starts another. */
struct op_process {
	unsigned references;
	unsigned living_threads;
	int32_t pid;
	int32_t parent;
	struct op_address_space *space;
	struct op_live_image *anonymous; /* made when first needed */

	/* NULL from an exec until the program is mapped. */
	char *application;

	/* Read from /proc at this time, so older records tell nothing new. */
	uint64_t scanned_at;

	/* Before this time it may have been running another program. */
	uint64_t known_since;
	bool superseded; /* by an exec */
	bool is_idle; /* it stands for the kernel's idle tasks */
	bool is_unreadable; /* /proc would not show its mappings */

	/* For the aggregator. */
	uint32_t placeholder;
	signed char passes_filter;
};

/* For the aggregator: the context of the task's last sample. */
struct op_context_cache {
	uint64_t window_serial;
	uint64_t cgroup;
	int cpu;
	uint32_t context;
};

struct op_task {
	int32_t tid;
	struct op_process *process;
	char comm[OP_COMM_SIZE];
	bool exited;
	uint64_t last_seen; /* once it has exited */
	unsigned scan; /* the last one that found it */

	struct op_context_cache cache;
	char *cgroup; /* only where samples carry no cgroup id */
	OP_VECTOR(uint64_t) sources;
};

struct op_task_slot {
	uint64_t key;
	struct op_task *task;
};

struct op_tasks {
	const char *root; /* "" except in tests */
	struct op_image_table *images;
	OP_TABLE(struct op_task_slot) by_tid;
	unsigned scan;
};

void op_tasks_deinit(struct op_tasks *tasks);

/* Takes a fork, exec, rename, mapping or exit. Returns the task that it was about, or NULL. */
struct op_task *op_tasks_apply(struct op_tasks *tasks, const struct op_record *record);

/* Never NULL: a task that we have not heard of is looked up in /proc, or made up as unknown. */
struct op_task *op_tasks_get(struct op_tasks *tasks, int32_t pid, int32_t tid, uint64_t time);

/* Drops the tasks that ended a while ago. They linger because they are sampled while ending. */
void op_tasks_sweep(struct op_tasks *tasks, uint64_t now);

struct op_live_image *op_process_anonymous_image(struct op_process *process);

/*
 * The place is all zeros if no mapping is known to have been there at that time. guess is NULL, or
 * one of the process's mappings to try first.
 */
static inline struct op_place op_process_find(struct op_process *process, uint64_t address,
					      uint64_t time, const struct op_mapping *guess)
{
	const struct op_mapping *mapping = guess;

	if (!mapping || address < mapping->start || address >= mapping->end)
		mapping = op_address_space_find(process->space, address);
	if (!mapping || time < mapping->known_since)
		return (struct op_place){ 0 };
	return (struct op_place){ mapping->image ?: op_process_anonymous_image(process),
				  address - mapping->start + mapping->offset, mapping };
}

static inline struct op_image_user op_task_as_user(const struct op_task *task,
						   const struct op_mapping *mapping)
{
	return (struct op_image_user){ task->process->pid, task->tid, task->process->parent,
				       mapping->start, mapping->end };
}

/* The building blocks, for scan.c. */
struct op_task *op_tasks_find(const struct op_tasks *tasks, int32_t tid);
struct op_process *op_process_create(int32_t pid, const char *application);
struct op_task *op_tasks_put(struct op_tasks *tasks, struct op_process *process, int32_t tid,
			     const char *comm);
void op_task_end(struct op_task *task, uint64_t time);
void op_tasks_remove(struct op_tasks *tasks, struct op_task_slot *slot);
void op_process_map(struct op_tasks *tasks, struct op_process *process, int32_t tid,
		    const struct op_mapping_record *record, uint64_t time, uint64_t known_since);

#endif
