#include "daemon/machine/tasks/tasks.h"

#include "daemon/host/live/mapped_path.h"
#include "daemon/machine/images/jit_files.h"
#include "daemon/machine/tasks/scan.h"
#include "libutil/units.h"

#define LINGER OP_SECOND

struct op_process *op_process_create(int32_t pid, const char *application)
{
	struct op_process *process = op_new(struct op_process);

	process->pid = pid;
	op_replace_string(&process->application, application);
	return process;
}

struct op_task *op_tasks_find(const struct op_tasks *tasks, int32_t tid)
{
	uint64_t key = (uint32_t)tid;
	const struct op_task_slot *slot = op_table_find(&tasks->by_tid, &key);

	return slot ? slot->task : NULL;
}

void op_task_end(struct op_task *task, uint64_t time)
{
	struct op_process *process = task->process;

	task->last_seen = time;
	if (task->exited)
		return;
	task->exited = true;
	if (--process->living_threads == 0)
		op_address_space_release(op_take(&process->space));
}

static void destroy_task(struct op_task *task)
{
	if (!task)
		return;

	struct op_process *process = task->process;

	op_task_end(task, 0);
	if (--process->references == 0) {
		op_live_image_release(process->anonymous);
		free(process->application);
		free(process);
	}
	op_vector_deinit(&task->sources);
	free(task->cgroup);
	free(task);
}

/* Any task that had this tid before is gone. */
struct op_task *op_tasks_put(struct op_tasks *tasks, struct op_process *process, int32_t tid,
			     const char *comm)
{
	uint64_t key = (uint32_t)tid;
	struct op_task_slot *slot = op_table_get(&tasks->by_tid, &key);
	struct op_task *task = op_new(struct op_task);

	task->tid = tid;
	task->process = process;
	task->scan = tasks->scan;
	snprintf(task->comm, sizeof(task->comm), "%s", comm);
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

static struct op_task *find_in_process(const struct op_tasks *tasks, int32_t pid, int32_t tid)
{
	struct op_task *task = op_tasks_find(tasks, tid);

	return task && task->process->pid == pid ? task : NULL;
}

/* Ids that name no one task: 0 is idle or beyond our pid namespace, -1 has finished exiting. */
static struct op_task *put_stand_in(struct op_tasks *tasks, int32_t id)
{
	if (id < 0)
		return op_tasks_put(tasks, op_process_create(id, "[exiting]"), id, "[exiting]");
	if (op_in_pid_namespace(tasks->root))
		return op_tasks_put(tasks, op_process_create(id, "[outside this pid namespace]"),
				    id, "[outside]");

	struct op_process *idle = op_process_create(id, OP_KERNEL_IMAGE);

	idle->is_idle = true;
	return op_tasks_put(tasks, idle, id, "swapper");
}

struct op_task *op_tasks_get(struct op_tasks *tasks, int32_t pid, int32_t tid, uint64_t time)
{
	/* A thread that has lost its own id still has its process's. */
	if (pid <= 0 || tid <= 0)
		tid = pid;

	struct op_task *task = find_in_process(tasks, pid, tid);

	if (task) {
		task->last_seen = time;
		return task;
	}
	if (pid <= 0)
		return put_stand_in(tasks, pid);
	if (!find_in_process(tasks, pid, pid))
		op_scan_process(tasks, pid, OP_SCAN_AFTER_GAP);
	task = find_in_process(tasks, pid, tid);
	if (task)
		return task;

	/* It may well have ended. If not, each of its samples keeps it from being swept. */
	const struct op_task *leader = find_in_process(tasks, pid, pid);

	task = leader ? op_tasks_put(tasks, leader->process, tid, leader->comm) :
			op_tasks_put(tasks, op_process_create(pid, OP_UNKNOWN_NAME), tid,
				     OP_UNKNOWN_NAME);
	op_task_end(task, time);
	return task;
}

static struct op_task *apply_fork(struct op_tasks *tasks, const struct op_record *record)
{
	const struct op_task *scanned = find_in_process(tasks, record->pid, record->tid);

	if (scanned && scanned->process->scanned_at > record->time)
		return NULL;

	const struct op_task *parent =
		op_tasks_get(tasks, record->parent.pid, record->parent.tid, record->time);
	struct op_process *process = parent->process;

	if (record->pid != record->parent.pid) {
		/* All we know of the parent is what it became later. */
		if (process->scanned_at > record->time &&
		    op_scan_process(tasks, record->pid, OP_SCAN_AFTER_GAP))
			return NULL;

		bool is_known = process->known_since <= record->time && process->application;

		process = op_process_create(record->pid,
					    is_known ? process->application : OP_UNKNOWN_NAME);
		process->parent = record->parent.pid;
		process->space = is_known ? op_address_space_share(parent->process->space) : NULL;
	}

	/* If the two have one tid, the child takes the parent's place. */
	char *cgroup = parent->cgroup ? op_strdup(parent->cgroup) : NULL;
	struct op_task *child = op_tasks_put(tasks, process, record->tid, parent->comm);

	child->cgroup = cgroup;
	return child;
}

static struct op_task *apply_exec(struct op_tasks *tasks, const struct op_record *record)
{
	struct op_task *before = find_in_process(tasks, record->pid, record->pid);

	if (before && before->process->scanned_at > record->time)
		return NULL;

	struct op_process *process = op_process_create(record->pid, NULL);
	char *cgroup = NULL;

	if (before) {
		/*
		 * The thread that called exec takes over the leader's tid, and never exits its own.
		 */
		before->process->superseded = true;
		process->parent = before->process->parent;
		process->placeholder = before->process->placeholder;
		cgroup = op_take(&before->cgroup);
	}

	struct op_task *task = op_tasks_put(tasks, process, record->pid, record->comm);

	task->cgroup = cgroup;
	return task;
}

struct op_live_image *op_process_anonymous_image(struct op_process *process)
{
	if (!process->anonymous)
		process->anonymous = op_jit_image_create(process->pid);
	return process->anonymous;
}

/* A runtime's files must be got hold of while it lives, and it may end before its first sample. */
static void watch_for_jit(struct op_tasks *tasks, struct op_process *process, const char *path,
			  struct op_live_image *image, const struct op_image_user *user)
{
	bool is_dump = image && op_is_jitdump_path(image->path);
	bool is_fresh_code = !image && (path[0] != '[' || op_after_prefix(path, "[anon"));

	if (!process->anonymous && (is_dump || is_fresh_code))
		op_image_table_open_early(tasks->images, op_process_anonymous_image(process), user);
	if (is_dump)
		op_jit_image_set_dump(process->anonymous, image, user);
}

void op_process_map(struct op_tasks *tasks, struct op_process *process, int32_t tid,
		    const struct op_mapping_record *record, uint64_t time, uint64_t known_since)
{
	struct op_image_user user = { process->pid, tid, process->parent, record->start,
				      record->end };
	auto_free char *path = op_mapped_path(tasks->root, tid, record->path, record->inode);
	struct op_mapping_record file = *record;

	file.path = path;

	struct op_mapping mapping = {
		.start = record->start,
		.end = record->end,
		.known_since = known_since,
		.image = op_image_table_get(tasks->images, &file, &user, time),
	};

	if (!mapping.image)
		mapping.offset = record->start;
	else if (mapping.image->kind == OP_IMAGE_FILE)
		mapping.offset = record->offset;

	watch_for_jit(tasks, process, record->path, mapping.image, &user);

	/* The kernel maps the program first, and then its loader. */
	if (!process->application && mapping.image && mapping.image->kind == OP_IMAGE_FILE)
		process->application = op_strdup(mapping.image->path);
	op_address_space_map(&process->space, &mapping);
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
		op_process_map(tasks, process, task->tid, &record->mapping, record->time, 0);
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

	struct op_task *task = find_in_process(tasks, record->pid, record->tid);

	if (task)
		op_task_end(task, record->time);
	return task;
}

void op_tasks_sweep(struct op_tasks *tasks, uint64_t now)
{
	for (size_t i = tasks->by_tid.count; i-- > 0;) {
		struct op_task_slot *slot = &tasks->by_tid.items[i];
		struct op_task *task = slot->task;
		/* A leader that ends early is still how its process is found. */
		bool leads_others =
			task->tid == task->process->pid && task->process->living_threads;

		if (task->process->superseded && !task->exited)
			op_task_end(task, now);
		if (task->exited && !leads_others && task->last_seen + LINGER < now)
			op_tasks_remove(tasks, slot);
	}
}
