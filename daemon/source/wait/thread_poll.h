/* What /proc shows of one thread: whether it is blocked, in which system call, and its stack. */
#ifndef DAEMON_SOURCE_WAIT_THREAD_POLL_H
#define DAEMON_SOURCE_WAIT_THREAD_POLL_H

#include "daemon/source/wait/blocked_stack.h"
#include "daemon/source/wait/reasons.h"

struct op_thread_poll {
	size_t stack_size; /* how many bytes of the stack to copy */
	bool is_blocked;
	bool is_denied; /* we may not trace the thread, so its call and stack are unknown */
	uint64_t first_argument; /* of the system call */
	uint64_t thread_pointer;
	struct op_wait_clues clues;
	struct op_blocked_stack stack;
};

/* serial is from the thread's latest op_schedstat. Returns NULL if reading /proc hangs. */
struct op_thread_poll *op_thread_poll_take(int32_t pid, int32_t tid, uint64_t serial,
					   size_t stack_size);
void op_thread_poll_destroy(struct op_thread_poll *polled);

#endif
