#include "daemon/machine/tasks/outsiders.h"

#include "libutil/units.h"

static const struct op_process *find_process(const struct op_tasks *tasks, int32_t pid)
{
	const struct op_task *leader = pid > 0 ? op_tasks_find_in_process(tasks, pid, pid) : NULL;

	return leader ? leader->process : NULL;
}

/* Until its exec, a command runs operf's code. */
static const struct op_process *find_started(const struct op_tasks *tasks, int32_t pid)
{
	const struct op_process *process = find_process(tasks, pid);

	return process && !process->awaits_exec ? process : NULL;
}

/* After its exit record, a process runs only kernel code. */
static bool admits_sample(const struct op_tasks *tasks, const struct op_record *record)
{
	const struct op_process *process = find_started(tasks, record->pid);
	uint64_t grace = record->sample.mode == OP_MODE_KERNEL ? OP_SECOND : 0;

	return process && (process->living_threads || record->time < process->ended_at + grace);
}

static bool admits_fork(struct op_tasks *tasks, const struct op_record *record)
{
	if (find_started(tasks, record->parent.pid))
		return true;

	struct op_task_slot *namesake =
		op_table_find(&tasks->by_tid, &(uint64_t){ (uint32_t)record->tid });

	if (record->tid > 0 && namesake && namesake->task->exited)
		op_tasks_remove(tasks, namesake);
	return false;
}

bool op_target_admits(struct op_tasks *tasks, const struct op_record *record)
{
	switch (record->kind) {
	case OP_RECORD_SAMPLE:
		return record->sample.off_cpu || admits_sample(tasks, record);
	case OP_RECORD_FORK:
		return admits_fork(tasks, record);
	case OP_RECORD_EXEC:
		/* The exec of a setuid program comes after an exit record. */
		return find_process(tasks, record->pid);
	case OP_RECORD_MAPPING:
	case OP_RECORD_RENAME:
	case OP_RECORD_EXIT:
		return find_started(tasks, record->pid);
	default:
		return true;
	}
}
