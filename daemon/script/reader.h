/*
 * Reads a script's stack and names from the process's memory, some time after the sample. It
 * returns only what provably has not changed since. A read that blocks is abandoned.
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
	uint64_t hint; /* where the last read found the thread's state, or 0 */
};

/* False if the thread has had a CPU since, or its memory does not answer. */
bool op_read_blocked_script(const struct op_script_target *target, struct op_blocked_thread *thread,
			    struct op_script_stack *stack);

/* Reads the definitions that functions lacks for this stack, unless their code has been freed. */
void op_read_script_functions(const struct op_script_target *target,
			      const struct op_script_stack *stack,
			      struct op_script_functions *functions);

#endif
