#include "daemon/machine/tasks/tasks.h"

#include "libutil/units.h"

#define LINGER OP_SECOND

struct op_task *op_tasks_find(const struct op_tasks *tasks, int32_t tid)
{
	uint64_t key = (uint32_t)tid;
	const struct op_task_slot *slot = op_table_find(&tasks->by_tid, &key);

	return slot ? slot->task : NULL;
}

struct op_task *op_tasks_find_in_process(const struct op_tasks *tasks, int32_t pid, int32_t tid)
{
	struct op_task *task = op_tasks_find(tasks, tid);

	return task && task->process->pid == pid ? task : NULL;
}

void op_tasks_list_processes(const struct op_tasks *tasks, struct op_pids *living)
{
	op_each (slot, &tasks->by_tid) {
		const struct op_process *process = slot->task->process;

		if (process->pid > 0 && slot->task->tid == process->pid && process->living_threads)
			op_vector_push(living, process->pid);
	}
}

void op_task_end(struct op_task *task, uint64_t time)
{
	struct op_process *process = task->process;

	task->last_seen = time;
	if (task->exited)
		return;
	task->exited = true;
	if (--process->living_threads)
		return;
	process->ended_at = time;
	op_address_space_release(op_take(&process->space));
}

void op_tasks_want_arguments(const struct op_tasks *tasks, struct op_process *process)
{
	if ((tasks->keeps & OP_KEEP_ARGUMENTS) && process->lineage)
		op_replace_string(&process->lineage->unread_program, process->application);
}

static void destroy_task(struct op_task *task)
{
	if (!task)
		return;

	op_task_end(task, 0);
	op_process_release(task->process);
	op_vector_deinit(&task->counters);
	free(task->cgroup);
	free(task);
}

struct op_task *op_tasks_put(struct op_tasks *tasks, struct op_process *process, int32_t tid,
			     const char *comm)
{
	uint64_t key = (uint32_t)tid;
	struct op_task_slot *slot = op_table_get(&tasks->by_tid, &key);
	struct op_task *task = op_new(struct op_task);

	task->tid = tid;
	task->process = process;
	task->scan = tasks->scan;
	memcpy(task->comm, comm, strnlen(comm, sizeof(task->comm) - 1));
	process->references++;
	process->living_threads++;
	destroy_task(slot->task);
	slot->task = task;
	return task;
}

void op_tasks_remove(struct op_tasks *tasks, struct op_task_slot *slot)
{
	destroy_task(slot->task);
	op_table_remove(&tasks->by_tid, slot);
}

void op_tasks_deinit(struct op_tasks *tasks)
{
	op_each (slot, &tasks->by_tid)
		destroy_task(slot->task);
	op_table_deinit(&tasks->by_tid);
}

void op_tasks_sweep(struct op_tasks *tasks, uint64_t now)
{
	for (size_t i = tasks->by_tid.count; i-- > 0;) {
		struct op_task_slot *slot = &tasks->by_tid.items[i];
		struct op_task *task = slot->task;

		/* A process is found by its first thread, even if that has exited. */
		bool leads_others =
			task->tid == task->process->pid && task->process->living_threads;

		if (task->process->superseded && !task->exited)
			op_task_end(task, now);
		if (task->exited && !leads_others && task->last_seen + LINGER < now)
			op_tasks_remove(tasks, slot);
	}
}
