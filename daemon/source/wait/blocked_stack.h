/* Reads the stack of a thread that is off the CPU, from outside and without stopping it. */
#ifndef DAEMON_SOURCE_WAIT_BLOCKED_STACK_H
#define DAEMON_SOURCE_WAIT_BLOCKED_STACK_H

#include "daemon/source/record.h"

/* The kernel's own counts, from /proc/PID/task/TID/schedstat. */
struct op_schedstat {
	uint64_t running_ns;
	uint64_t runnable_ns; /* without the time that it has been runnable for just now */
	uint64_t serial; /* one more than the number of times that it has been given a CPU */
};

/* False if the thread is gone. */
bool op_read_schedstat(int32_t pid, int32_t tid, struct op_schedstat *counts);

/* Reads up to 64 KB of a thread's memory, as far as it is mapped. Returns how much that was. */
size_t op_read_pages(int32_t tid, uint64_t address, void *bytes, size_t size);

/* Set the first four, and leave the rest zero. */
struct op_blocked_stack {
	int32_t pid;
	int32_t tid;
	uint64_t serial; /* as it was before the registers were read */
	struct op_user_registers registers;

	struct op_buffer bytes; /* empty if they cannot be read */
	bool has_run; /* the thread has had a CPU since, so the bytes may not fit the registers */
};

/* This can block for as long as the process's memory is locked, so it belongs in an errand. */
void op_blocked_stack_read(struct op_blocked_stack *stack, size_t size);

/* The path to give such an errand. While one is stuck, others for the same process then fail. */
char *op_blocked_stack_errand_path(int32_t pid);

/* An errand that reads stacks is left behind after this long. */
#define OP_BLOCKED_STACK_PATIENCE (200 * OP_MILLISECOND)

#endif
