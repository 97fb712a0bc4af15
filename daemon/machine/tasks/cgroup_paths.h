/* The paths of the cgroups whose ids the samples carry. */
#ifndef DAEMON_MACHINE_TASKS_CGROUP_PATHS_H
#define DAEMON_MACHINE_TASKS_CGROUP_PATHS_H

#include "daemon/host/host.h"
#include "libutil/table.h"

struct op_cgroup_path {
	uint64_t key; /* the id */
	char *path;
};

/* Set the host, and leave the rest zero. */
struct op_cgroup_paths {
	const struct op_host *host;
	OP_TABLE(struct op_cgroup_path) known;
	size_t listed_count; /* how many the host had at the last listing */
	uint64_t listed_at;
};

void op_cgroup_paths_deinit(struct op_cgroup_paths *paths);
void op_cgroup_paths_add(struct op_cgroup_paths *paths, uint64_t id, const char *path);

/* Valid until the next call. For a new id, the host is first asked about this task's cgroup. */
const char *op_cgroup_paths_get(struct op_cgroup_paths *paths, uint64_t id, int32_t tid);

/* Forgets them all once there are so many that most must have been removed. */
void op_cgroup_paths_prune(struct op_cgroup_paths *paths);

#endif
