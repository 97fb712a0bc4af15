#include "daemon/common/child.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "libutil/path.h"
#include "libutil/program.h"
#include "libutil/units.h"

__attribute__((noreturn)) static void wait_and_exec(int gate, char **argv)
{
	char go;

	/* If the parent fails or is killed, this reads the end of the file, and nothing runs. */
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(OP_STATUS_NOT_EXECUTABLE);
	execvp(argv[0], argv);

	int code = errno;

	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? OP_STATUS_NOT_FOUND : OP_STATUS_NOT_EXECUTABLE);
}

int op_child_fork(struct op_child *child, const struct op_words *command, struct op_error *err)
{
	auto_free char **argv = op_alloc(command->count + 1, sizeof(*argv));
	int ends[2];

	memcpy(argv, command->items, command->count * sizeof(*argv));
	sigemptyset(&child->ignored);
	for (int number = 1; number < SIGRTMIN; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&child->ignored, number);
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return op_fail_os(err, errno, "cannot start the command");

	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return op_fail_os(err, errno, "cannot start the command");
	if (pid == 0) {
		close(ours);
		wait_and_exec(theirs, argv);
	}
	/* If SIGCHLD were ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	child->pid = pid;
	child->gate = op_take_fd(&ours);
	return 0;
}

void op_child_open_gate(struct op_child *child)
{
	if (!child->released)
		send(child->gate, "", 1, MSG_NOSIGNAL);
	child->released = true;
}

int op_child_release(struct op_child *child, const char *name, struct op_error *err)
{
	int code = 0;

	op_child_open_gate(child);

	bool failed = TEMP_FAILURE_RETRY(read(child->gate, &code, sizeof(code))) == sizeof(code);

	op_close(&child->gate);
	if (!failed)
		return 0;
	op_child_reap(child, true);
	op_error_set(err, code, "cannot run %s", name);
	if (code == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
		op_error_append(err, "; it is not on PATH, so write ./%s", name);
	return -1;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_usec * OP_MICROSECOND;
}

void op_child_note_end(struct op_child *child, int status, const struct rusage *usage)
{
	child->pid = 0;
	child->exit_status = op_shell_status(status);
	child->user_ns = timeval_ns(usage->ru_utime);
	child->system_ns = timeval_ns(usage->ru_stime);
}

bool op_child_reap(struct op_child *child, bool wait)
{
	struct rusage usage;
	int status;

	if (!child->pid)
		return true;
	if (TEMP_FAILURE_RETRY(wait4(child->pid, &status, wait ? 0 : WNOHANG, &usage)) <= 0)
		return false;
	op_child_note_end(child, status, &usage);
	return true;
}

void op_child_deinit(struct op_child *child)
{
	if (!child->pid || child->released)
		return;
	op_close(&child->gate);
	op_child_reap(child, true);
}

bool op_file_changes_identity(const struct stat *status)
{
	return ((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
	       ((status->st_mode & S_ISGID) && status->st_gid != getgid());
}

bool op_command_changes_identity(const char *name)
{
	auto_free char *path = op_find_program(name);
	struct stat status;

	return stat(path, &status) == 0 && op_file_changes_identity(&status);
}
