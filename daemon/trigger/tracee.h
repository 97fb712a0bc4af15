/* Operations on a thread that is stopped under ptrace. They fail if it has been killed since. */
#ifndef DAEMON_TRIGGER_TRACEE_H
#define DAEMON_TRIGGER_TRACEE_H

#include <signal.h>
#include <sys/ptrace.h>

#include "daemon/trigger/arch/arch.h"

/* For a process that is not stopped. The error explains a refusal. */
int op_tracee_seize(pid_t pid, struct op_error *err);

/* A request whose data is a number, such as the signal to go on with. */
bool op_tracee_request(int request, pid_t tid, unsigned long data);

bool op_tracee_get_registers(pid_t tid, struct op_registers *registers);
bool op_tracee_set_registers(pid_t tid, struct op_registers *registers);

/* Of a status from wait(): the PTRACE_EVENT, or 0 for a signal on its way to the thread. */
static inline int op_stop_event(int status)
{
	return status >> 16;
}

/* False if it has been killed since, and so has moved on to its exit. */
bool op_tracee_is_at_event(pid_t tid, int event);

/* At the event for a new child: whether that shares the thread's memory. */
bool op_tracee_shares_memory(pid_t tid, int event, int memory_fd);

/* Whether a trap is still to be reported, which would kill the thread once we are gone. */
bool op_tracee_has_pending_trap(pid_t tid);

/* After PTRACE_INTERRUPT, which makes a few waiting calls fail: has them go on, where we can. */
void op_tracee_resume_waiting(pid_t tid);

/*
 * At the event for an exec: gives the process executable memory at each of the addresses, or
 * elsewhere, and stores where, or 0. False if it has ended or is about to.
 */
bool op_tracee_map_code(pid_t pid, int memory_fd, size_t size, unsigned long addresses[],
			size_t count);

#endif
