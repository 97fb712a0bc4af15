#include <err.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "daemon/host/live/live_host.h"
#include "daemon/host/live/threads.h"
#include "tests/tools/true_stacks/target.h"

static int wait_for_stop(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		err(1, "waitpid");
	if (WIFSIGNALED(status) || (WIFEXITED(status) && WEXITSTATUS(status)))
		errx(1, "the program has failed");
	return WIFSTOPPED(status) ? WSTOPSIG(status) : TARGET_HAS_EXITED;
}

static int run(struct target *target, bool only_one_step, int signal)
{
	if (ptrace(only_one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, target->pid, 0L, (long)signal) <
	    0)
		err(1, "ptrace");
	return wait_for_stop(target->pid);
}

static void read_registers(struct target *target, struct op_user_registers *registers)
{
#ifdef __x86_64__
	enum { CODE_SEGMENT_OF_I386 = 0x23 };
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGS, target->pid, 0L, &all) < 0)
		err(1, "ptrace");

	const uint64_t sampled[] = { all.rax, all.rbx, all.rcx, all.rdx, all.rsi, all.rdi,
				     all.rbp, all.rsp, all.rip, all.r8,	 all.r9,  all.r10,
				     all.r11, all.r12, all.r13, all.r14, all.r15 };

	op_user_registers_decode(registers, &op_unwind_arch_x86_64, sampled);
	if (all.cs == CODE_SEGMENT_OF_I386)
		op_user_registers_narrow(registers);
#else
	(void)target;
	(void)registers;
	errx(1, "this takes an x86-64 machine");
#endif
}

static size_t read_memory(struct target *target, uint64_t address, void *bytes, size_t size)
{
	return op_read_pages(target->pid, address, bytes, size);
}

struct target *start_traced(char **command)
{
	static struct target target = { .run = run,
					.read_registers = read_registers,
					.read_memory = read_memory };

	target.host = op_live_host("");
	target.pid = fork();
	if (target.pid == 0) {
		/*
		 * What is left on the stack depends on its alignment, and each run is to be the
		 * same.
		 */
		personality(ADDR_NO_RANDOMIZE);
		if (ptrace(PTRACE_TRACEME, 0, 0L, 0L) == 0)
			execv(command[0], command);
		err(1, "%s", command[0]);
	}
	if (target.pid < 0 || wait_for_stop(target.pid) != SIGTRAP ||
	    ptrace(PTRACE_SETOPTIONS, target.pid, 0L, (long)PTRACE_O_EXITKILL) < 0)
		errx(1, "cannot trace %s", command[0]);
	return &target;
}
