/* The CPU time that the kernel has accounted to a target. These return false if it does not say. */
#ifndef DAEMON_HOST_LIVE_CPU_TIME_H
#define DAEMON_HOST_LIVE_CPU_TIME_H

#include <stdbool.h>
#include <stdint.h>

struct op_cpu_time {
	uint64_t user_ns;
	uint64_t system_ns;
};

/* Without idle time, interrupts and guests. */
bool op_cpu_time_of_system(struct op_cpu_time *time);

/* Without its children. */
bool op_cpu_time_of_process(int32_t pid, struct op_cpu_time *time);
bool op_cpu_time_of_cgroup(int cgroup_fd, struct op_cpu_time *time);

/* The unit in which /proc counts. */
uint64_t op_cpu_time_tick_ns(void);

#endif
