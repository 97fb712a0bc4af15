/* Cgroups, in the hierarchy that the perf_event controller is on. "root" is "" except in tests. */
#ifndef DAEMON_HOST_LIVE_CGROUPS_H
#define DAEMON_HOST_LIVE_CGROUPS_H

#include "daemon/host/host.h"

/* These two are as in struct op_host. A cgroup's id is the inode number of its directory. */
char *op_cgroup_of_task(const char *root, int32_t tid, uint64_t id);
void op_cgroups_list(const char *root, op_cgroup_handler *handle, void *context);

/* path is as in /proc/PID/cgroup, or is the cgroup's directory. */
int op_cgroup_open(const char *root, const char *path, struct op_error *err);

#endif
