/* step PROGRAM: prints the address of each instruction that the program runs. For x86-64. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct user_regs_struct registers;
	int status;
	pid_t pid = argc > 1 ? fork() : -1;

	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[1], argv + 1);
		_exit(EXIT_FAILURE);
	}
	while (pid > 0 && waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
		ptrace(PTRACE_GETREGS, pid, NULL, &registers);
		printf("%llx\n", registers.rip);
		ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
	}
	return pid > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
