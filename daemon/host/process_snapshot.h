/* A process as the host saw it at one moment. All zeros is empty. */
#ifndef DAEMON_HOST_PROCESS_SNAPSHOT_H
#define DAEMON_HOST_PROCESS_SNAPSHOT_H

#include "daemon/common/mapping.h"
#include "libutil/vector.h"

enum { OP_COMM_SIZE = 16 };

struct op_thread_snapshot {
	int32_t tid;
	char comm[OP_COMM_SIZE];
	bool is_dead; /* a zombie */
};

/* It owns their paths. */
struct op_mapping_records {
	OP_VECTOR_FIELDS(struct op_mapping_record);
};

void op_mapping_records_deinit(struct op_mapping_records *mappings);

struct op_process_snapshot {
	int32_t pid;
	int32_t parent;
	uint64_t started_at; /* since boot */
	int32_t living_tid; /* one of its threads that has not exited */
	uint64_t taken_at; /* on the records' clock, before anything was read */
	char *program; /* its path, or NULL */
	bool is_kernel_thread;
	bool is_unreadable; /* we may not see its mappings */
	OP_VECTOR(struct op_thread_snapshot) threads;
	struct op_mapping_records mappings; /* the executable ones */
};

void op_process_snapshot_deinit(struct op_process_snapshot *snapshot);

#endif
