/* What /proc says about a process. "root" is "" except in tests. */
#ifndef DAEMON_HOST_LIVE_PROC_H
#define DAEMON_HOST_LIVE_PROC_H

#include "daemon/source/record.h"
#include "libutil/text.h"

enum { OP_COMM_SIZE = 16 };

struct op_proc_stat {
	char comm[OP_COMM_SIZE];
	int32_t parent;
	uint64_t start_ticks; /* since boot */
	bool is_kernel_thread;
	bool is_stopped; /* by a signal, not by a tracer */
	bool is_dead; /* a zombie */
};

/* False if the thread is gone. */
bool op_proc_read_stat(const char *root, int32_t pid, int32_t tid, struct op_proc_stat *stat);

/* The first number of a line of /proc/PROCESS/status, or 0. process may be "self". */
uint64_t op_proc_status_number(const char *root, const char *process, const char *field, int base);

struct op_proc_identity {
	int32_t own_pid; /* as it sees it, in its pid namespace */
	uint32_t user;
	uint64_t started_at; /* since the epoch */
};

bool op_proc_read_identity(const char *root, int32_t pid, struct op_proc_identity *identity);

/* The numbered entries of /proc, or of /proc/PID/task. */
struct op_pids {
	OP_VECTOR_FIELDS(int32_t);
};

void op_proc_list_processes(const char *root, struct op_pids *pids);
void op_proc_list_threads(const char *root, int32_t pid, struct op_pids *tids);

/* A thread; or with whole_process, any thread of its process. */
bool op_proc_is_alive(const char *root, int32_t id, bool whole_process);

/* The program's path, or NULL. The caller frees it. */
char *op_proc_executable(const char *root, int32_t pid, int32_t tid);

struct op_proc_maps {
	OP_VECTOR_FIELDS(struct op_mapping_record);
	struct op_buffer text; /* holds the paths */
};

/* The executable mappings. Fails with -1 and errno. */
int op_proc_read_maps(const char *root, int32_t pid, int32_t tid, struct op_proc_maps *maps);
void op_proc_maps_deinit(struct op_proc_maps *maps);

/* Then tasks outside our pid namespace have pid 0, like the idle task. */
bool op_in_pid_namespace(const char *root);

#endif
