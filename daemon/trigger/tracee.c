#include "daemon/trigger/tracee.h"

#include <elf.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "daemon/host/live/proc.h"
#include "libutil/file.h"

#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#else
#define MAP_CALL SYS_mmap
#endif

enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80, HIGHEST_ERRNO = 4095 };
enum { YAMA_ADMIN_ONLY = 2, YAMA_NOBODY = 3 };

static bool request_at(int request, pid_t tid, unsigned long address, const void *data)
{
	return syscall(SYS_ptrace, request, tid, address, data) >= 0;
}

bool op_tracee_request(int request, pid_t tid, unsigned long data)
{
	return syscall(SYS_ptrace, request, tid, 0, data) >= 0;
}

static const char *explain_refusal(pid_t pid)
{
	auto_free char *process = op_format("%d", pid);
	int64_t scope = op_read_number("", "/proc/sys/kernel/yama/ptrace_scope", 0);

	if (op_proc_status_number("", process, "TracerPid", 10))
		return "a debugger or strace -f is tracing it already. Run without that";
	if (scope >= YAMA_NOBODY)
		return "kernel.yama.ptrace_scope is 3, which forbids it until the next boot";
	if (scope == YAMA_ADMIN_ONLY && geteuid() != 0)
		return "kernel.yama.ptrace_scope is 2. Run as root, or run: sudo sysctl "
		       "kernel.yama.ptrace_scope=1";
	if (op_proc_status_number("", "self", "Seccomp", 10))
		return "a seccomp filter blocks it. In Docker, add --cap-add=SYS_PTRACE; in a "
		       "systemd unit, allow it in SystemCallFilter=";
	return "a security module (SELinux's deny_ptrace, or AppArmor) forbids it. The kernel's "
	       "audit log names the rule";
}

int op_tracee_seize(pid_t pid, struct op_error *err)
{
	if (op_tracee_request(PTRACE_SEIZE, pid,
			      PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
				      PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
				      PTRACE_O_TRACESYSGOOD))
		return 0;
	op_error_set(err, errno, "triggers need ptrace, and the command cannot be traced");
	op_error_append(err, "; %s", explain_refusal(pid));
	return -1;
}

bool op_tracee_get_registers(pid_t tid, struct op_registers *registers)
{
	struct iovec place = { registers->words, sizeof(registers->words) };
	bool is_read = request_at(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place);

	registers->size = place.iov_len;
	return is_read;
}

bool op_tracee_set_registers(pid_t tid, struct op_registers *registers)
{
	struct iovec place = { registers->words, registers->size };

	return request_at(PTRACE_SETREGSET, tid, NT_PRSTATUS, &place);
}

bool op_tracee_is_at_event(pid_t tid, int event)
{
	siginfo_t info = { 0 };

	return request_at(PTRACE_GETSIGINFO, tid, 0, &info) && info.si_code >> 8 == event;
}

/* Checks CLONE_VM, since the ptrace event (fork or clone) reflects only the exit signal. */
bool op_tracee_shares_memory(pid_t tid, int event, int memory_fd)
{
	struct op_registers registers = { 0 };
	uint64_t flags;

	if (!op_tracee_get_registers(tid, &registers))
		return event != PTRACE_EVENT_FORK;

	unsigned long number = registers.words[op_arch.current_call];
	unsigned long argument = registers.words[op_arch.call_arguments[0]];

	if (number == SYS_clone)
		return argument & CLONE_VM;
	if (number == SYS_clone3 && op_read_at(memory_fd, &flags, sizeof(flags), argument) == 0)
		return flags & CLONE_VM;
	return event != PTRACE_EVENT_FORK;
}

bool op_tracee_has_pending_trap(pid_t tid)
{
	auto_free char *thread = op_format("%d", tid);
	uint64_t deliverable = op_proc_status_number("", thread, "SigPnd", 16) &
			       ~op_proc_status_number("", thread, "SigBlk", 16);

	return deliverable >> (SIGTRAP - 1) & 1;
}

/* This works only on x86-64. On ARM the kernel decides against a restart before the ptrace stop. */
void op_tracee_resume_waiting(pid_t tid)
{
#ifdef OP_ARCH_X86_64
	enum { RESTART_UNLESS_HANDLED = 514, EPOLL_PWAIT2 = 441 };
	static const unsigned long calls[] = {
		SYS_epoll_wait, SYS_epoll_pwait,     EPOLL_PWAIT2,
		SYS_semop,	SYS_rt_sigtimedwait, SYS_semtimedop
	};
	struct op_registers registers = { 0 };

	if (!op_tracee_get_registers(tid, &registers) ||
	    (long)registers.words[op_arch.call_result] != -EINTR)
		return;
	registers.words[op_arch.call_result] = -(unsigned long)RESTART_UNLESS_HANDLED;
	for (size_t i = 0; i < OP_COUNT_OF(calls); i++) {
		if (registers.words[op_arch.current_call] == calls[i])
			op_tracee_set_registers(tid, &registers);
	}
#else
	(void)tid;
#endif
}

/* Returns the stop signal, or 0 if the process is exiting. The tracer reaps that status later. */
static int run_to_next_stop(int request, pid_t pid, sigset_t *postponed)
{
	siginfo_t info;
	int status;

	if (!op_tracee_request(request, pid, 0) ||
	    waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) < 0 || info.si_code != CLD_TRAPPED ||
	    info.si_status >> 8 == PTRACE_EVENT_EXIT || waitpid(pid, &status, 0) < 0 ||
	    !WIFSTOPPED(status))
		return 0;

	int signal = WSTOPSIG(status);

	if (signal != SYSTEM_CALL_STOP && !(op_stop_event(status) && signal == SIGTRAP))
		sigaddset(postponed, signal);
	return signal;
}

/* Runs the process to its next system call entry or exit. */
static bool run_to_syscall_stop(pid_t pid, sigset_t *postponed)
{
	int signal;

	do
		signal = run_to_next_stop(PTRACE_SYSCALL, pid, postponed);
	while (signal && signal != SYSTEM_CALL_STOP);
	return signal;
}

/*
 * Runs the process until execve has returned. PTRACE_SYSCALL would not work, since 32-bit ARM does
 * not report the exit of a system call whose entry was not traced.
 */
static bool finish_exec(pid_t pid, sigset_t *postponed)
{
	return op_tracee_request(PTRACE_INTERRUPT, pid, 0) &&
	       run_to_next_stop(PTRACE_CONT, pid, postponed);
}

static bool call_mmap(pid_t pid, struct op_registers registers, size_t size, unsigned long *address,
		      sigset_t *postponed)
{
	const unsigned long arguments[] = {
		*address, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1UL, 0
	};

	registers.words[op_arch.call_number] = MAP_CALL;
	for (size_t i = 0; i < OP_CALL_ARGUMENTS; i++)
		registers.words[op_arch.call_arguments[i]] = arguments[i];
	if (!op_tracee_set_registers(pid, &registers))
		return false;
	for (int boundary = 0; boundary < 2; boundary++) {
		if (!run_to_syscall_stop(pid, postponed))
			return false;
	}
	if (!op_tracee_get_registers(pid, &registers))
		return false;
	*address = registers.words[op_arch.call_result];
	if (-*address <= HIGHEST_ERRNO)
		*address = 0;
	return true;
}

bool op_tracee_map_code(pid_t pid, int memory_fd, size_t size, unsigned long addresses[],
			size_t count)
{
	struct op_registers saved = { 0 };
	struct op_code original = op_arch.system_call;
	sigset_t postponed;

	/* Let execve return first, or its result would overwrite a register that we set. */
	sigemptyset(&postponed);
	if (!finish_exec(pid, &postponed) || !op_tracee_get_registers(pid, &saved))
		return false;

	struct op_registers calling = saved;
	unsigned long place = saved.words[op_arch.pc] & ~(original.size - 1);
	bool is_patched =
		op_read_at(memory_fd, original.bytes, original.size, place) == 0 &&
		pwrite(memory_fd, op_arch.system_call.bytes, original.size, (off_t)place) > 0;

	op_arch_set_pc(&calling, place);
	for (size_t i = 0; i < count; i++) {
		if (!is_patched)
			addresses[i] = 0;
		else if (!call_mmap(pid, calling, size, &addresses[i], &postponed))
			return false;
	}
	if (is_patched && pwrite(memory_fd, original.bytes, original.size, (off_t)place) < 0)
		return false;
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&postponed, number) == 1)
			kill(pid, number);
	}
	return op_tracee_set_registers(pid, &saved);
}
