/* What sampler.c, attach.c and hotplug.c share. */
#ifndef DAEMON_SOURCE_PERF_SAMPLER_PRIVATE_H
#define DAEMON_SOURCE_PERF_SAMPLER_PRIVATE_H

#include <sys/types.h>

#include "libutil/error.h"

struct op_counter;
struct op_open_event;
struct op_sampler;

/* These two return 0, or the errno. */
int op_sampler_open_on_thread(struct op_sampler *sampler, pid_t tid);
int op_sampler_open_on_cpu(struct op_sampler *sampler, int cpu);

/* Explains such an errno, for a process with this many threads, and returns -1. */
int op_sampler_fail_to_open(const struct op_sampler *sampler, int code, pid_t pid, size_t threads,
			    struct op_error *err);

int op_sampler_open_on_processes(struct op_sampler *sampler, struct op_error *err);
int op_sampler_check_other_processes(const struct op_sampler *sampler, struct op_error *err);

void op_sampler_close_event(struct op_sampler *sampler, struct op_open_event *event);

/* All zeros if it cannot be read. */
struct op_counter op_read_counter(int fd);

#endif
