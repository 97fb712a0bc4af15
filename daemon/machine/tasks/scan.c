#include "daemon/machine/tasks/scan.h"

struct op_rescan {
	struct op_lookup lookup;
	const struct op_host *host;
	struct op_rescan_scope scope;
	struct op_pids pids;
	OP_VECTOR(struct op_process_snapshot) processes;
};

/* The earlier mapping, if it put the same part of the same file at these addresses. */
static const struct op_mapping *find_unchanged(const struct op_process *before,
					       const struct op_mapping_record *record)
{
	const struct op_mapping *old = op_address_space_find(before->space, record->start);

	if (!old || !old->image || old->image->kind != OP_IMAGE_FILE || old->end < record->end)
		return NULL;

	bool same_place = old->offset + (record->start - old->start) == record->offset;

	return same_place && strcmp(old->image->path, record->path) == 0 ? old : NULL;
}

/* before is what we knew of the same program until a gap, or NULL. */
static void add_mappings(struct op_tasks *tasks, struct op_process *process,
			 const struct op_process_snapshot *snapshot,
			 const struct op_process *before, uint64_t known_since)
{
	op_each (record, &snapshot->mappings) {
		const struct op_mapping *old = before ? find_unchanged(before, record) : NULL;

		if (old) {
			struct op_mapping mapping = { record->start, record->end, record->offset,
						      old->known_since,
						      op_live_image_hold(old->image) };

			op_address_space_map(&process->space, &mapping);
		} else {
			op_process_map(process, tasks->images, snapshot->living_tid, record,
				       snapshot->taken_at, known_since);
		}
	}
}

/* The process in the table, if it is still running the same program. */
static const struct op_process *find_same_program(const struct op_tasks *tasks,
						  const struct op_process *process)
{
	const struct op_task *leader = op_tasks_find(tasks, process->pid);
	const char *program = leader ? leader->process->application : NULL;

	return program && strcmp(program, process->application) == 0 ? leader->process : NULL;
}

static void link_to_parent(const struct op_tasks *tasks, struct op_process *process)
{
	const struct op_task *parent = op_tasks_find(tasks, process->parent);

	if (process->lineage && parent)
		op_lineage_adopt(process->lineage, parent->process->lineage);
}

static void add_lineage(struct op_tasks *tasks, struct op_process *process,
			const struct op_process_snapshot *snapshot, const struct op_process *before)
{
	const char *name = OP_UNKNOWN_NAME;

	if (before && before->lineage) {
		process->lineage = op_lineage_hold(before->lineage);
		return;
	}
	op_each (thread, &snapshot->threads) {
		if (thread->tid == snapshot->pid)
			name = thread->comm;
	}
	process->lineage = op_lineage_create(snapshot->pid, snapshot->started_at, NULL, name);
	link_to_parent(tasks, process);
	if (snapshot->program)
		op_tasks_want_arguments(tasks, process);
}

static void add_process(struct op_tasks *tasks, const struct op_process_snapshot *snapshot,
			enum op_scan_reason reason)
{
	const char *program = snapshot->is_kernel_thread ? OP_KERNEL_IMAGE : snapshot->program;
	struct op_process *process = op_process_create(snapshot->pid, program ?: OP_UNKNOWN_NAME);
	bool is_after_gap = reason == OP_SCAN_AFTER_GAP;
	const struct op_process *before = is_after_gap ? find_same_program(tasks, process) : NULL;
	uint64_t known_since = is_after_gap ? snapshot->taken_at : 0;

	process->jit_code = before ? op_live_image_hold(before->jit_code) : NULL;
	process->parent = snapshot->parent;
	process->scanned_at = snapshot->taken_at;
	process->known_since = before ? before->known_since : known_since;
	process->is_unreadable = snapshot->is_unreadable;
	add_mappings(tasks, process, snapshot, before, known_since);
	if (tasks->keeps & OP_KEEP_THREADS)
		add_lineage(tasks, process, snapshot, before);

	op_each (thread, &snapshot->threads)
		op_tasks_put(tasks, process, thread->tid, thread->comm);
	op_each (thread, &snapshot->threads) {
		if (thread->is_dead)
			op_task_end(op_tasks_find(tasks, thread->tid), snapshot->taken_at);
	}
}

bool op_scan_process(struct op_tasks *tasks, int32_t pid, enum op_scan_reason reason)
{
	op_auto(op_process_snapshot_deinit) struct op_process_snapshot snapshot = { 0 };

	if (!tasks->host->read_process(tasks->host, pid, &snapshot))
		return false;
	add_process(tasks, &snapshot, reason);
	return true;
}

static void begin_full_scan(struct op_tasks *tasks)
{
	tasks->scan++;
	op_image_table_begin_scan(tasks->images);
}

static void end_full_scan(struct op_tasks *tasks)
{
	op_image_table_end_scan(tasks->images);
	for (size_t i = tasks->by_tid.count; i-- > 0;) {
		if (tasks->by_tid.items[i].task->scan != tasks->scan)
			op_tasks_remove(tasks, &tasks->by_tid.items[i]);
	}

	/* Once pids have wrapped around, a child can be scanned before its parent. */
	op_each (slot, &tasks->by_tid)
		link_to_parent(tasks, slot->task->process);
}

void op_scan_processes(struct op_tasks *tasks, const struct op_pids *pids)
{
	begin_full_scan(tasks);
	op_each (pid, pids)
		op_scan_process(tasks, *pid, OP_SCAN_AT_START);
	end_full_scan(tasks);
}

static void read_processes(struct op_lookup *lookup)
{
	struct op_rescan *rescan = (struct op_rescan *)lookup;
	const struct op_host *host = rescan->host;

	if (rescan->scope.is_whole_system)
		host->list_processes(host, &rescan->pids);
	else
		host->add_descendants(host, &rescan->pids, rescan->scope.children_from);
	op_each (pid, &rescan->pids) {
		struct op_process_snapshot snapshot = { 0 };

		if (host->read_process(host, *pid, &snapshot))
			op_vector_push(&rescan->processes, snapshot);
	}
}

struct op_rescan *op_rescan_start(const struct op_tasks *tasks, struct op_lookup_thread *lookups,
				  struct op_rescan_scope scope)
{
	struct op_rescan *rescan = op_new(struct op_rescan);

	rescan->lookup.run = read_processes;
	rescan->host = tasks->host;
	rescan->scope = scope;
	op_each (slot, &tasks->by_tid) {
		const struct op_task *task = slot->task;

		if (!scope.is_whole_system && task->tid > 0 && task->tid == task->process->pid)
			op_vector_push(&rescan->pids, task->tid);
	}
	op_lookup_start(lookups, &rescan->lookup);
	return rescan;
}

bool op_rescan_is_done(const struct op_rescan *rescan)
{
	return rescan->lookup.is_done;
}

/*
 * Tasks that the scan did not find have ended. Keep them, since their records may still come and
 * must be recognized as the target's. Their mappings are no longer certain.
 */
static void keep_ended_tasks(struct op_tasks *tasks)
{
	uint64_t now = tasks->host->now(tasks->host);

	op_each (slot, &tasks->by_tid) {
		struct op_task *task = slot->task;

		if (task->scan != tasks->scan && !task->exited) {
			task->process->known_since = now;
			op_task_end(task, now);
		}
		task->scan = tasks->scan;
	}
}

void op_rescan_apply(const struct op_rescan *rescan, struct op_tasks *tasks)
{
	begin_full_scan(tasks);
	op_each (snapshot, &rescan->processes)
		add_process(tasks, snapshot, OP_SCAN_AFTER_GAP);
	if (!rescan->scope.is_whole_system)
		keep_ended_tasks(tasks);
	end_full_scan(tasks);
}

void op_rescan_destroy(struct op_rescan *rescan)
{
	if (!rescan)
		return;
	op_each (snapshot, &rescan->processes)
		op_process_snapshot_deinit(snapshot);
	op_vector_deinit(&rescan->processes);
	op_vector_deinit(&rescan->pids);
	free(rescan);
}
