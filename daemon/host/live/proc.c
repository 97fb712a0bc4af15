#include "daemon/host/live/proc.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "daemon/common/clock.h"
#include "daemon/host/live/cpu_time.h"
#include "daemon/host/live/mapped_path.h"
#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/table.h"
#include "libutil/units.h"

#define INITIAL_PID_NAMESPACE "pid:[4026531836]"
#define MAX_MAPS_SIZE (256 * OP_MIB)
#define MAX_ARGUMENTS_SIZE (8 * OP_KIB)

enum {
	KERNEL_THREAD_FLAG = 0x00200000,
	STAT_PARENT_FIELD = 1,
	STAT_FLAGS_FIELD = 6,
	STAT_START_FIELD = 19
};

/* A thread's files are used because those of the process go blank when its first thread ends. */
static char *thread_file(const char *root, int32_t pid, int32_t tid, const char *name)
{
	return op_format("%s/proc/%d/task/%d/%s", root, pid, tid, name);
}

bool op_proc_read_stat(const char *root, int32_t pid, int32_t tid, struct op_proc_stat *stat)
{
	auto_free char *path = thread_file(root, pid, tid, "stat");
	auto_free char *text = op_read_setting("", path);
	/* The name between the brackets may hold anything, brackets too. */
	const char *name = text ? strchr(text, '(') : NULL;
	char *rest = name ? strrchr(name, ')') : NULL;
	const char *word;

	if (!rest)
		return false;
	*rest++ = '\0';
	*stat = (struct op_proc_stat){ 0 };
	snprintf(stat->comm, sizeof(stat->comm), "%s", name + 1);
	for (int field = 0; field <= STAT_START_FIELD && (word = op_next_word(&rest)); field++) {
		if (field == 0) {
			stat->state = *word;
			stat->is_dead = *word == 'Z' || *word == 'X';
			stat->is_stopped = *word == 'T';
		} else if (field == STAT_PARENT_FIELD) {
			stat->parent = (int32_t)strtol(word, NULL, 10);
		} else if (field == STAT_FLAGS_FIELD) {
			stat->is_kernel_thread = strtoul(word, NULL, 10) & KERNEL_THREAD_FLAG;
		} else if (field == STAT_START_FIELD) {
			stat->started_at = strtoull(word, NULL, 10) * op_cpu_time_tick_ns();
		}
	}
	return true;
}

uint64_t op_proc_status_number(const char *root, const char *process, const char *field, int base)
{
	auto_free char *path = op_format("/proc/%s/status", process);
	auto_free char *text = op_read_setting(root, path);
	auto_free char *label = op_format("\n%s:", field);
	const char *line = text ? strstr(text, label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

int32_t op_proc_process_of(const char *root, int32_t tid)
{
	auto_free char *name = op_format("%d", tid);

	return (int32_t)op_proc_status_number(root, name, "Tgid", 10);
}

/* The last number on a line of the status file, or fallback. */
static int64_t last_number(const char *status, const char *label, int64_t fallback)
{
	const char *line = strstr(status, label);
	const char *at = line ? strchrnul(line + 1, '\n') : NULL;

	while (at && isdigit((unsigned char)at[-1]))
		at--;
	return at ? strtoll(at, NULL, 10) : fallback;
}

bool op_proc_read_identity(const char *root, int32_t pid, struct op_process_identity *identity)
{
	auto_free char *path = op_format("/proc/%d/status", pid);
	auto_free char *status = op_read_setting(root, path);
	uint64_t booted_at = op_clock_ns(CLOCK_REALTIME) - op_clock_ns(CLOCK_BOOTTIME);
	struct op_proc_stat stat;

	if (!status || !op_proc_read_stat(root, pid, pid, &stat))
		return false;

	/* The last pid is that in the innermost namespace, and the last uid is the fsuid. */
	identity->own_pid = (int32_t)last_number(status, "\nNSpid:", pid);
	identity->user = (uint32_t)last_number(status, "\nUid:", 0);
	identity->started_at = booted_at + stat.started_at;
	return true;
}

static void list_numbers(const char *path, struct op_pids *pids)
{
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, path, &names);
	op_each (name, &names) {
		if (isdigit((unsigned char)**name))
			op_vector_push(pids, (int32_t)strtol(*name, NULL, 10));
	}
}

void op_proc_list_processes(const char *root, struct op_pids *pids)
{
	auto_free char *path = op_format("%s/proc", root);

	list_numbers(path, pids);
}

void op_proc_list_threads(const char *root, int32_t pid, struct op_pids *tids)
{
	auto_free char *path = op_format("%s/proc/%d/task", root, pid);

	list_numbers(path, tids);
}

struct relative {
	int64_t key; /* its pid */
	int64_t parent;
	bool is_listed;
};

void op_proc_add_descendants(const char *root, struct op_pids *pids, uint64_t started_from)
{
	auto_vector struct op_pids all = { 0 };
	OP_TABLE(struct relative) relatives = { 0 };
	struct op_proc_stat stat;

	op_each (pid, pids)
		op_table_get(&relatives, &(int64_t){ *pid })->is_listed = true;
	op_proc_list_processes(root, &all);
	op_each (pid, &all) {
		if (*pid != getpid() && op_proc_read_stat(root, *pid, *pid, &stat) &&
		    stat.started_at + op_cpu_time_tick_ns() > started_from)
			op_table_get(&relatives, &(int64_t){ *pid })->parent = stat.parent;
	}

	/* A child usually has a higher pid than its parent, so few passes are needed. */
	for (size_t listed = 0; listed < pids->count;) {
		listed = pids->count;
		op_each (child, &relatives) {
			const struct relative *parent = op_table_find(&relatives, &child->parent);

			if (child->is_listed || !parent || !parent->is_listed)
				continue;
			child->is_listed = true;
			op_vector_push(pids, (int32_t)child->key);
		}
	}
	op_table_deinit(&relatives);
}

bool op_proc_read_arguments(const char *root, int32_t pid, const char *program,
			    struct op_words *arguments)
{
	auto_free char *path = op_format("%s/proc/%d/cmdline", root, pid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MAX_ARGUMENTS_SIZE + 1];
	ssize_t size = fd < 0 ? -1 : read(fd, text, MAX_ARGUMENTS_SIZE);

	/* The program is checked afterwards, so that an exec in between is noticed. */
	auto_free char *current = size < 0 ? NULL : op_proc_executable(root, pid, pid);

	if (!current || strcmp(current, program) != 0)
		return false;

	bool is_cut = size == MAX_ARGUMENTS_SIZE;

	/* A program that sets its own title pads it with NULs. */
	while (size && !text[size - 1])
		size--;
	text[size] = '\0';
	for (const char *word = text; word < text + size; word += strlen(word) + 1)
		op_words_add(arguments, word);
	if (is_cut)
		op_words_add(arguments, "[...]");
	return true;
}

char *op_proc_executable(const char *root, int32_t pid, int32_t tid)
{
	auto_free char *link = thread_file(root, pid, tid, "exe");
	auto_free char *target = op_read_link(AT_FDCWD, link);

	return target ? op_mapped_path(root, tid, target, 0) : NULL;
}

/* A newline is the only character that /proc/PID/maps escapes. */
static void restore_newlines(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_executable_mapping(char *line, struct op_mapping_record *mapping)
{
	*mapping = (struct op_mapping_record){ .start = strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	mapping->end = strtoull(line + 1, &line, 16);

	const char *permissions = op_next_word(&line);

	if (!permissions || !strchr(permissions, 'x'))
		return false;
	mapping->offset = strtoull(line, &line, 16);

	unsigned major = (unsigned)strtoul(line, &line, 16);

	if (*line != ':')
		return false;

	unsigned minor = (unsigned)strtoul(line + 1, &line, 16);

	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	restore_newlines(line);
	mapping->path = line;
	return mapping->end > mapping->start;
}

int op_proc_read_mappings(const char *root, int32_t pid, int32_t tid,
			  struct op_mapping_records *mappings)
{
	auto_free char *path = thread_file(root, pid, tid, "maps");
	auto_buffer struct op_buffer text = { 0 };

	if (op_read_file(AT_FDCWD, path, MAX_MAPS_SIZE, &text) < 0)
		return -1;
	for (char *rest = op_buffer_text(&text); rest;) {
		struct op_mapping_record mapping;

		if (!parse_executable_mapping(strsep(&rest, "\n"), &mapping))
			continue;
		mapping.path = op_strdup(mapping.path);
		op_vector_push(mappings, mapping);
	}
	return 0;
}

static void read_mappings(const char *root, struct op_process_snapshot *snapshot)
{
	int32_t tid = snapshot->living_tid;

	if (op_proc_read_mappings(root, snapshot->pid, tid, &snapshot->mappings) < 0)
		snapshot->is_unreadable = errno == EACCES;
	op_each (mapping, &snapshot->mappings) {
		auto_free char *shown = (char *)mapping->path;

		mapping->path = op_mapped_path(root, tid, shown, mapping->inode);
	}
}

static void read_threads(const char *root, struct op_process_snapshot *snapshot)
{
	auto_vector struct op_pids tids = { 0 };

	op_proc_list_threads(root, snapshot->pid, &tids);
	op_each (tid, &tids) {
		struct op_proc_stat stat;

		if (!op_proc_read_stat(root, snapshot->pid, *tid, &stat))
			continue;

		struct op_thread_snapshot thread = { .tid = *tid, .is_dead = stat.is_dead };

		if (*tid == snapshot->pid)
			snapshot->started_at = stat.started_at;
		memcpy(thread.comm, stat.comm, sizeof(thread.comm));
		op_vector_push(&snapshot->threads, thread);
		if (stat.is_dead || snapshot->living_tid)
			continue;
		snapshot->living_tid = *tid;
		snapshot->parent = stat.parent;
		snapshot->is_kernel_thread = stat.is_kernel_thread;
	}
}

bool op_proc_read_process(const char *root, int32_t pid, struct op_process_snapshot *snapshot)
{
	*snapshot = (struct op_process_snapshot){ .pid = pid, .taken_at = op_record_clock() };
	read_threads(root, snapshot);
	if (!snapshot->living_tid) {
		op_process_snapshot_deinit(snapshot);
		return false;
	}
	if (!snapshot->is_kernel_thread) {
		snapshot->program = op_proc_executable(root, pid, snapshot->living_tid);
		read_mappings(root, snapshot);
	}
	return true;
}

bool op_proc_is_alive(const char *root, int32_t id, bool whole_process)
{
	auto_vector struct op_pids threads = { 0 };
	struct op_proc_stat stat;

	if (!op_proc_read_stat(root, id, id, &stat))
		return false;
	if (!stat.is_dead)
		return true;

	/* The first thread stays a zombie for as long as the others live. */
	if (whole_process)
		op_proc_list_threads(root, id, &threads);
	return threads.count > 1;
}

bool op_in_pid_namespace(const char *root)
{
	auto_free char *link = op_format("%s/proc/self/ns/pid", root);
	auto_free char *namespace = op_read_link(AT_FDCWD, link);

	return namespace && strcmp(namespace, INITIAL_PID_NAMESPACE) != 0;
}
