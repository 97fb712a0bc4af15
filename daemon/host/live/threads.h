/* What can be learned of one thread from outside, without stopping it. */
#ifndef DAEMON_HOST_LIVE_THREADS_H
#define DAEMON_HOST_LIVE_THREADS_H

#include "daemon/host/host.h"

/* The kernel's own counts, from /proc/PID/task/TID/schedstat. */
struct op_schedstat {
	uint64_t running_ns;
	uint64_t runnable_ns; /* does not include its current wait in a run queue */
	uint64_t serial; /* one more than the number of times that it has been given a CPU */
};

/* False if the thread is gone. */
bool op_read_schedstat(int32_t pid, int32_t tid, struct op_schedstat *counts);

/* Reads up to 64 KB of a thread's memory, as far as it is mapped. Returns how much that was. */
size_t op_read_pages(int32_t tid, uint64_t address, void *bytes, size_t size);

/* As thread_pointer in struct op_off_cpu. It is 0 unless the thread uses glibc. */
uint64_t op_find_thread_pointer(int32_t tid);

/* As gather_memory in struct op_host. */
size_t op_read_spans(int32_t tid, const struct op_memory_span *spans, size_t count, void *bytes);

#endif
