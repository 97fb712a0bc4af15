/* Cgroups, in the hierarchy that the perf_event controller is on. "root" is "" except in tests. */
#ifndef DAEMON_HOST_LIVE_CGROUPS_H
#define DAEMON_HOST_LIVE_CGROUPS_H

#include "libutil/table.h"

struct op_cgroup {
	uint64_t key; /* its id, which is its directory's inode number */
	char *path;
};

struct op_cgroups {
	const char *root;
	OP_TABLE(struct op_cgroup) known;
	size_t count_after_walk;
	uint64_t walked_at;
};

void op_cgroups_deinit(struct op_cgroups *cgroups);
void op_cgroups_add(struct op_cgroups *cgroups, uint64_t id, const char *path);

/* Valid until the next call. An id that is new to us is looked for by way of the task. */
const char *op_cgroups_path(struct op_cgroups *cgroups, uint64_t id, int32_t tid);

/* Forgets the cgroups that have been removed, once there may be many. */
void op_cgroups_prune(struct op_cgroups *cgroups);

/* Where a task is now, or NULL. The caller frees it. */
char *op_cgroup_of_task(const char *root, int32_t tid);

/* path is as in /proc/PID/cgroup, or is the cgroup's directory. */
int op_cgroup_open(const char *root, const char *path, struct op_error *err);

#endif
