/* Operations on a thread that is stopped under ptrace. They fail if it has been killed since. */
#ifndef DAEMON_TRIGGER_TRACEE_H
#define DAEMON_TRIGGER_TRACEE_H

#include <signal.h>
#include <sys/ptrace.h>

#include "daemon/trigger/arch/arch.h"

/* Attaches to a running process with PTRACE_SEIZE. The error explains why it was refused. */
int op_tracee_seize(pid_t pid, struct op_error *err);

/* Makes a ptrace request whose data is a number, such as the signal to deliver on resuming. */
bool op_tracee_request(int request, pid_t tid, unsigned long data);

bool op_tracee_get_registers(pid_t tid, struct op_registers *registers);
bool op_tracee_set_registers(pid_t tid, struct op_registers *registers);

/* Extracts the PTRACE_EVENT from a wait() status. It is 0 for a signal-delivery-stop. */
static inline int op_stop_event(int status)
{
	return status >> 16;
}

/* Whether the thread is still stopped at this event. SIGKILL moves it on to its exit. */
bool op_tracee_is_at_event(pid_t tid, int event);

/* At a fork, vfork or clone event, tells whether the new child shares the thread's memory. */
bool op_tracee_shares_memory(pid_t tid, int event, int memory_fd);

/* Whether the thread has a pending SIGTRAP, which would kill it if we detached now. */
bool op_tracee_has_pending_trap(pid_t tid);

/* PTRACE_INTERRUPT makes calls such as epoll_wait fail with EINTR. Restarts them if possible. */
void op_tracee_resume_waiting(pid_t tid);

/*
 * At an exec event, makes the process mmap executable memory, with each of addresses as a hint.
 * Each is replaced by the actual address, or 0 on failure. Returns false if the process has exited
 * or is exiting.
 */
bool op_tracee_map_code(pid_t pid, int memory_fd, size_t size, unsigned long addresses[],
			size_t count);

#endif
