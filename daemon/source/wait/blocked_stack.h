/* Reads the stack of a thread that is off the CPU, from outside and without stopping it. */
#ifndef DAEMON_SOURCE_WAIT_BLOCKED_STACK_H
#define DAEMON_SOURCE_WAIT_BLOCKED_STACK_H

#include "daemon/host/live/threads.h"
#include "daemon/source/record.h"

/* Set the first four, and leave the rest zero. */
struct op_blocked_stack {
	int32_t pid;
	int32_t tid;
	uint64_t serial; /* from op_schedstat, taken before the registers were read */
	struct op_user_registers registers;

	struct op_buffer bytes; /* empty if they cannot be read */
	bool is_denied; /* they could not be read for lack of a right, and not because it has ended
			 */
	bool has_run; /* the thread has had a CPU since, so the bytes may not fit the registers */
};

/* This can block for as long as the process's memory is locked, so it belongs in an errand. */
void op_blocked_stack_read(struct op_blocked_stack *stack, size_t size);

/* The path to give such an errand. While one is stuck, others for the same process then fail. */
char *op_blocked_stack_errand_path(int32_t pid);

/* An errand that reads stacks is left behind after this long. */
#define OP_BLOCKED_STACK_PATIENCE (200 * OP_MILLISECOND)

#endif
