#include "daemon/machine/tasks/task_records.h"

#include <stdio.h>

#include "daemon/machine/tasks/scan.h"
#include "libutil/text.h"

/*
 * Two ids stand for many tasks: 0 for the idle tasks and those outside our pid namespace, and -1
 * for those that are so far into their exit that they have lost their id.
 */
static struct op_task *put_stand_in(struct op_tasks *tasks, int32_t id)
{
	if (id < 0)
		return op_tasks_put(tasks, op_process_create(id, "[exiting]"), id, "[exiting]");
	if (tasks->host->is_in_pid_namespace(tasks->host))
		return op_tasks_put(tasks, op_process_create(id, "[outside this pid namespace]"),
				    id, "[outside]");

	struct op_process *idle = op_process_create(id, OP_KERNEL_IMAGE);

	idle->is_idle = true;
	return op_tasks_put(tasks, idle, id, "swapper");
}

struct op_task *op_tasks_get(struct op_tasks *tasks, int32_t pid, int32_t tid, uint64_t time)
{
	/* A thread that is exiting may have lost its tid, but not yet its pid. */
	if (pid <= 0 || tid <= 0)
		tid = pid;

	struct op_task *task = op_tasks_find_in_process(tasks, pid, tid);

	if (task) {
		task->last_seen = time;
		return task;
	}
	if (pid <= 0)
		return put_stand_in(tasks, pid);
	if (!op_tasks_find_in_process(tasks, pid, pid))
		op_scan_process(tasks, pid, OP_SCAN_AFTER_GAP);
	task = op_tasks_find_in_process(tasks, pid, tid);
	if (task)
		return task;

	/*
	 * No exit record may ever come for this thread, so mark it as ended. It stays in the table
	 * for as long as it gets samples.
	 */
	const struct op_task *leader = op_tasks_find_in_process(tasks, pid, pid);

	task = leader ? op_tasks_put(tasks, leader->process, tid, leader->comm) :
			op_tasks_put(tasks, op_process_create(pid, OP_UNKNOWN_NAME), tid,
				     OP_UNKNOWN_NAME);
	op_task_end(task, time);
	return task;
}

static struct op_process *fork_process(const struct op_tasks *tasks, const struct op_task *parent,
				       const struct op_record *record)
{
	const struct op_process *original = parent->process;
	bool is_known = original->known_since <= record->time && original->application;
	struct op_process *process =
		op_process_create(record->pid, is_known ? original->application : OP_UNKNOWN_NAME);

	process->parent = record->parent.pid;
	process->space = is_known ? op_address_space_share(original->space) : NULL;
	if (tasks->keeps & OP_KEEP_THREADS) {
		process->lineage = op_lineage_create(record->pid, record->time, original->lineage,
						     parent->comm);
		process->lineage->is_fork = true;
		op_tasks_want_arguments(tasks, process);
	}
	return process;
}

static struct op_task *apply_fork(struct op_tasks *tasks, const struct op_record *record)
{
	const struct op_task *scanned = op_tasks_find_in_process(tasks, record->pid, record->tid);

	if (scanned && scanned->process->scanned_at > record->time)
		return NULL;

	const struct op_task *parent =
		op_tasks_get(tasks, record->parent.pid, record->parent.tid, record->time);
	struct op_process *process = parent->process;

	if (record->pid != record->parent.pid) {
		/* A parent scanned after the fork may have other mappings, so scan the child. */
		if (process->scanned_at > record->time &&
		    op_scan_process(tasks, record->pid, OP_SCAN_AFTER_GAP))
			return NULL;
		process = fork_process(tasks, parent, record);
	}

	/* Copy this first: if a record gives both the same tid, the child replaces the parent. */
	char *cgroup = parent->cgroup ? op_strdup(parent->cgroup) : NULL;
	struct op_task *child = op_tasks_put(tasks, process, record->tid, parent->comm);

	child->cgroup = cgroup;
	return child;
}

static struct op_task *apply_exec(struct op_tasks *tasks, const struct op_record *record)
{
	struct op_task *before = op_tasks_find_in_process(tasks, record->pid, record->pid);

	if (before && before->process->scanned_at > record->time) {
		/* The exit record that comes before some execs has ended the scanned task. */
		if (before->exited)
			op_scan_process(tasks, record->pid, OP_SCAN_AFTER_GAP);
		return NULL;
	}

	struct op_process *process = op_process_create(record->pid, NULL);
	char *cgroup = NULL;

	if (before) {
		/* A thread that calls exec takes the leader's tid, with no exit for its own. */
		before->process->superseded = true;
		process->parent = before->process->parent;
		process->placeholder = before->process->placeholder;
		cgroup = op_take(&before->cgroup);
	}
	if (before && before->process->lineage)
		process->lineage =
			op_lineage_exec(before->process->lineage, record->time, record->comm);
	else if (tasks->keeps & OP_KEEP_THREADS)
		process->lineage = op_lineage_create(record->pid, record->time, NULL, record->comm);

	struct op_task *task = op_tasks_put(tasks, process, record->pid, record->comm);

	task->cgroup = cgroup;
	return task;
}

static void apply_mapping(struct op_tasks *tasks, const struct op_task *task,
			  const struct op_record *record)
{
	struct op_mapping_record mapping = record->mapping;
	auto_free char *real_path = NULL;
	bool knew_program = task->process->application;

	if (op_has_suffix(mapping.path, OP_DELETED)) {
		real_path = tasks->host->mapped_path(tasks->host, task->tid, &mapping);
		mapping.path = real_path;
	}
	op_process_map(task->process, tasks->images, task->tid, &mapping, record->time, 0);
	if (!knew_program)
		op_tasks_want_arguments(tasks, task->process);
}

static struct op_task *apply_change(struct op_tasks *tasks, const struct op_record *record)
{
	struct op_task *task = op_tasks_get(tasks, record->pid, record->tid, record->time);
	struct op_process *process = task->process;

	if (process->scanned_at > record->time)
		return NULL;
	if (record->kind == OP_RECORD_RENAME) {
		snprintf(task->comm, sizeof(task->comm), "%s", record->comm);
		task->cache.window_serial = 0;
	} else if (process->living_threads) {
		apply_mapping(tasks, task, record);
	}
	return task;
}

struct op_task *op_tasks_apply(struct op_tasks *tasks, const struct op_record *record)
{
	if (record->pid <= 0 || record->tid <= 0)
		return NULL;
	if (record->kind == OP_RECORD_FORK)
		return apply_fork(tasks, record);
	if (record->kind == OP_RECORD_EXEC)
		return apply_exec(tasks, record);
	if (record->kind != OP_RECORD_EXIT)
		return apply_change(tasks, record);

	struct op_task *task = op_tasks_find_in_process(tasks, record->pid, record->tid);

	if (task)
		op_task_end(task, record->time);
	return task;
}
