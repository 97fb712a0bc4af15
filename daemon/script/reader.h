/*
 * Reads a script's stack and names from outside, some time after the sample. Only what can be shown
 * not to have changed since is returned. A read that blocks is given up after a moment.
 */
#ifndef DAEMON_SCRIPT_READER_H
#define DAEMON_SCRIPT_READER_H

#include "daemon/host/host.h"
#include "daemon/script/functions.h"

struct op_script_target {
	const struct op_host *host;
	struct op_script_process process;
	int32_t pid;
	int32_t tid;
};

struct op_blocked_thread {
	uint64_t serial; /* as in struct op_host, when the sample was taken */
	uint64_t pointer; /* as in struct op_off_cpu */
	uint64_t hint; /* 0 at first; the read leaves something here for the thread's next one */
};

/* False if the thread has had a CPU since, or its memory does not answer. */
bool op_read_blocked_script(const struct op_script_target *target, struct op_blocked_thread *thread,
			    struct op_script_stack *stack);

/* Defines those of the stack's functions that are not yet, unless their code has been freed. */
void op_read_script_functions(const struct op_script_target *target,
			      const struct op_script_stack *stack,
			      struct op_script_functions *functions);

#endif
