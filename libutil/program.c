#include "libutil/program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libutil/path.h"

/* Returns only if the program cannot be run. */
static void become(char **arguments, const struct op_program_options *options, pid_t parent)
{
	const int streams[] = { options->input, options->output, options->errors };
	sigset_t none;

	for (int stream = 0; stream < (int)OP_COUNT_OF(streams); stream++) {
		if (streams[stream] > 0)
			dup2(streams[stream], stream);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	if (options->is_helper) {
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGTERM);
	}
	if (getppid() == parent)
		execv(arguments[0], arguments);
}

pid_t op_start_program(const struct op_words *words, const struct op_program_options *options,
		       struct op_error *err)
{
	auto_free char **arguments = op_alloc(words->count + 1, sizeof(*arguments));
	pid_t parent = getpid();

	memcpy(arguments, words->items, words->count * sizeof(*arguments));

	pid_t pid = access(arguments[0], X_OK) < 0 ? -1 : fork();

	if (pid < 0)
		return op_fail_os(err, errno, "cannot run %s", arguments[0]);
	if (pid == 0) {
		become(arguments, options, parent);
		_exit(OP_STATUS_NOT_EXECUTABLE);
	}
	return pid;
}

int op_shell_status(int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return OP_STATUS_KILLED + WTERMSIG(wait_status);
	return WEXITSTATUS(wait_status);
}

int op_wait_for_program(pid_t pid)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction before;
	int status = 0;

	sigaction(SIGINT, &ignore, &before);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	sigaction(SIGINT, &before, NULL);
	return op_shell_status(status);
}

char *op_sibling_tool(const char *name)
{
	auto_free char *directory = op_program_directory();

	return op_format("%s/%s", directory, name);
}

int op_redirect(int stream, int to)
{
	int saved = to < 0 ? -1 : fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (saved >= 0)
		dup2(to, stream);
	return saved;
}

void op_restore_stream(int stream, int *saved)
{
	if (*saved >= 0)
		dup2(*saved, stream);
	op_close(saved);
}
