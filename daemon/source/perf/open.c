#include "daemon/source/perf/open.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "daemon/source/perf/decode.h"

int op_open_event(struct perf_event_attr *attr, pid_t tid, int cpu, int cgroup_fd)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0);

	return (int)syscall(SYS_perf_event_open, attr, cgroup_fd >= 0 ? cgroup_fd : tid, cpu, -1,
			    flags);
}

struct perf_event_attr op_dummy_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = OP_COMMON_SAMPLE_TYPE,
		.sample_id_all = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

struct perf_event_attr op_ring_owner_attr(uint32_t wakeup_bytes)
{
	struct perf_event_attr attr = op_dummy_attr();

	attr.watermark = 1;
	attr.wakeup_watermark = wakeup_bytes;
	return attr;
}
