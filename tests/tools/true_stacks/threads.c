#include <err.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "libutil/directory.h"
#include "tests/tools/true_stacks/target.h"

/* One that is stopped in its work may hold a lock that the main thread needs. */
static bool was_asleep(pid_t tid)
{
#ifdef __x86_64__
	enum { ERESTARTSYS = 512, ERESTART_RESTARTBLOCK = 516 };
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, 0L, &registers) < 0)
		err(1, "ptrace");

	int error = -(int)registers.rax;

	return (int)registers.orig_rax >= 0 &&
	       (error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK));
#else
	(void)tid;
	errx(1, "this takes an x86-64 machine");
#endif
}

static void hold_thread(pid_t tid)
{
	enum { PAUSE_US = 200 };

	if (ptrace(PTRACE_SEIZE, tid, 0L, (long)PTRACE_O_EXITKILL) < 0)
		err(1, "ptrace");
	while (ptrace(PTRACE_INTERRUPT, tid, 0L, 0L) == 0 && waitpid(tid, NULL, __WALL) == tid &&
	       !was_asleep(tid)) {
		ptrace(PTRACE_CONT, tid, 0L, 0L);
		usleep(PAUSE_US);
	}
}

void hold_other_threads(const struct target *target)
{
	auto_free char *path = op_format("/proc/%d/task", target->pid);
	auto_words struct op_words threads = { 0 };

	op_list_directory(AT_FDCWD, path, &threads);
	op_each (thread, &threads) {
		pid_t tid = (pid_t)strtol(*thread, NULL, 10);

		if (tid != target->pid)
			hold_thread(tid);
	}
}
