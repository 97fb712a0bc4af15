#include "daemon/machine/tasks/scan.h"

#include "daemon/host/live/cgroups.h"
#include "daemon/host/live/mapped_path.h"

struct thread {
	int32_t tid;
	struct op_proc_stat stat;
};

struct threads {
	OP_VECTOR_FIELDS(struct thread);
};

/* Returns one that is alive, or NULL. */
static const struct thread *read_threads(const char *root, int32_t pid, struct threads *threads)
{
	auto_vector struct op_pids tids = { 0 };

	op_proc_list_threads(root, pid, &tids);
	op_each (tid, &tids) {
		struct thread thread = { .tid = *tid };

		if (op_proc_read_stat(root, pid, *tid, &thread.stat))
			op_vector_push(threads, thread);
	}
	op_each (thread, threads) {
		if (!thread->stat.is_dead)
			return thread;
	}
	return NULL;
}

/* The earlier mapping, if it put the same part of the same file at these addresses. */
static const struct op_mapping *find_unchanged(const char *root, int32_t tid,
					       const struct op_process *before,
					       const struct op_mapping_record *record)
{
	const struct op_mapping *old = op_address_space_find(before->space, record->start);

	if (!old || !old->image || old->image->kind != OP_IMAGE_FILE || old->end < record->end)
		return NULL;

	auto_free char *path = op_mapped_path(root, tid, record->path, record->inode);
	bool same_place = old->offset + (record->start - old->start) == record->offset;

	return same_place && strcmp(old->image->path, path) == 0 ? old : NULL;
}

/* before is what we knew of the same program until a gap, or NULL. */
static void read_mappings(struct op_tasks *tasks, struct op_process *process, int32_t tid,
			  const struct op_process *before, uint64_t known_since)
{
	op_auto(op_proc_maps_deinit) struct op_proc_maps maps = { 0 };

	if (op_proc_read_maps(tasks->root, process->pid, tid, &maps) < 0 && errno == EACCES)
		process->is_unreadable = true;
	op_each (record, &maps) {
		const struct op_mapping *old =
			before ? find_unchanged(tasks->root, tid, before, record) : NULL;

		if (old) {
			struct op_mapping mapping = { record->start, record->end, record->offset,
						      old->known_since,
						      op_live_image_hold(old->image) };

			op_address_space_map(&process->space, &mapping);
		} else {
			op_process_map(tasks, process, tid, record, process->scanned_at,
				       known_since);
		}
	}
}

bool op_scan_process(struct op_tasks *tasks, int32_t pid, enum op_scan_reason reason)
{
	auto_vector struct threads threads = { 0 };
	uint64_t now = op_record_clock();
	const struct thread *living = read_threads(tasks->root, pid, &threads);

	if (!living)
		return false;

	auto_free char *executable = living->stat.is_kernel_thread ?
					     op_strdup(OP_KERNEL_IMAGE) :
					     op_proc_executable(tasks->root, pid, living->tid);
	struct op_process *process = op_process_create(pid, executable ?: OP_UNKNOWN_NAME);
	const struct op_task *leader =
		reason == OP_SCAN_AFTER_GAP ? op_tasks_find(tasks, pid) : NULL;
	const struct op_process *before = leader ? leader->process : NULL;
	uint64_t known_since = reason == OP_SCAN_AFTER_GAP ? now : 0;

	if (before &&
	    (!before->application || strcmp(before->application, process->application) != 0))
		before = NULL;
	process->anonymous = before ? op_live_image_hold(before->anonymous) : NULL;
	process->parent = living->stat.parent;
	process->scanned_at = now;
	process->known_since = before ? before->known_since : known_since;
	if (!living->stat.is_kernel_thread)
		read_mappings(tasks, process, living->tid, before, known_since);

	op_each (thread, &threads)
		op_tasks_put(tasks, process, thread->tid, thread->stat.comm);
	op_each (thread, &threads) {
		if (thread->stat.is_dead)
			op_task_end(op_tasks_find(tasks, thread->tid), now);
	}
	return true;
}

static void scan_all(struct op_tasks *tasks, const struct op_pids *pids, enum op_scan_reason reason)
{
	tasks->scan++;
	op_image_table_begin_scan(tasks->images);
	op_each (pid, pids)
		op_scan_process(tasks, *pid, reason);
	op_image_table_end_scan(tasks->images);

	for (size_t i = tasks->by_tid.count; i-- > 0;) {
		if (tasks->by_tid.items[i].task->scan != tasks->scan)
			op_tasks_remove(tasks, &tasks->by_tid.items[i]);
	}
}

void op_scan_system(struct op_tasks *tasks, enum op_scan_reason reason)
{
	auto_vector struct op_pids pids = { 0 };

	op_proc_list_processes(tasks->root, &pids);
	scan_all(tasks, &pids, reason);
}

void op_scan_known_processes(struct op_tasks *tasks, enum op_scan_reason reason)
{
	auto_vector struct op_pids pids = { 0 };

	op_each (slot, &tasks->by_tid) {
		if (slot->task->tid > 0 && slot->task->tid == slot->task->process->pid)
			op_vector_push(&pids, slot->task->tid);
	}
	scan_all(tasks, &pids, reason);
}
