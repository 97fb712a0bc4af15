#include "daemon/common/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static bool ends_a_process(int number)
{
	switch (number) {
	case SIGCHLD:
	case SIGCONT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGURG:
	case SIGWINCH:
		return false;
	default:
		return true;
	}
}

/* A signal that is ignored, or that has a sanitizer's handler, is left as it is. */
static bool would_end_us(int number)
{
	struct sigaction action;

	return ends_a_process(number) && sigaction(number, NULL, &action) == 0 &&
	       action.sa_handler == SIG_DFL;
}

int op_signals_open(const int *signals, struct op_error *err)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&set);
	for (int number = 1; number <= SIGRTMAX; number++) {
		if (would_end_us(number))
			sigaddset(&set, number);
	}
	for (; *signals; signals++)
		sigaddset(&set, *signals);
	sigprocmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? op_fail_os(err, errno, "cannot watch for signals") : fd;
}

int op_signals_next(int fd, struct signalfd_siginfo *info)
{
	return read(fd, info, sizeof(*info)) == sizeof(*info) ? (int)info->ssi_signo : 0;
}
