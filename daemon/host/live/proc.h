/* What /proc says about a process. "root" is "" except in tests. */
#ifndef DAEMON_HOST_LIVE_PROC_H
#define DAEMON_HOST_LIVE_PROC_H

#include "daemon/host/host.h"
#include "libutil/text.h"

struct op_proc_stat {
	char comm[OP_COMM_SIZE];
	int32_t parent;
	uint64_t started_at; /* since boot, rounded down to a tick */
	char state; /* the letter that ps shows */
	bool is_kernel_thread;
	bool is_stopped; /* by a signal, not by a tracer */
	bool is_dead; /* a zombie */
};

/* False if the thread is gone. */
bool op_proc_read_stat(const char *root, int32_t pid, int32_t tid, struct op_proc_stat *stat);

/* The first number of a line of /proc/PROCESS/status, or 0. process may be "self". */
uint64_t op_proc_status_number(const char *root, const char *process, const char *field, int base);

/* Returns the pid of the process that a thread belongs to, or 0 if the thread is gone. */
int32_t op_proc_process_of(const char *root, int32_t tid);

bool op_proc_read_identity(const char *root, int32_t pid, struct op_process_identity *identity);

/* The numbered entries of /proc, or of /proc/PID/task. */
void op_proc_list_processes(const char *root, struct op_pids *pids);
void op_proc_list_threads(const char *root, int32_t pid, struct op_pids *tids);

/* These two are as in struct op_host. */
void op_proc_add_descendants(const char *root, struct op_pids *pids, uint64_t started_from);
bool op_proc_read_arguments(const char *root, int32_t pid, const char *program,
			    struct op_words *arguments);

/* Whether the thread is alive or, with whole_process, whether any thread of its process is. */
bool op_proc_is_alive(const char *root, int32_t id, bool whole_process);

/* The program's path, or NULL. The caller frees it. */
char *op_proc_executable(const char *root, int32_t pid, int32_t tid);

/* The executable ones, with their paths as the kernel shows them. Fails with -1 and errno. */
int op_proc_read_mappings(const char *root, int32_t pid, int32_t tid,
			  struct op_mapping_records *mappings);

/* False if the process is gone. */
bool op_proc_read_process(const char *root, int32_t pid, struct op_process_snapshot *snapshot);

/* Whether we are in a pid namespace other than the initial one. */
bool op_in_pid_namespace(const char *root);

#endif
