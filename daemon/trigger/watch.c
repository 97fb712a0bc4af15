#include "daemon/trigger/watch.h"

#include <poll.h>

#include "daemon/common/signals.h"
#include "libutil/log.h"
#include "libutil/program.h"
#include "libutil/units.h"

/* timeout(1) signals both its child and the process group. Signals this close count as one. */
#define ECHO_TIME (250 * OP_MILLISECOND)

int op_watch_init(struct op_watch *watch, struct op_child *child, struct op_error *err)
{
	static const int wanted[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0 };
	struct sigaction on_hangup;

	sigaction(SIGHUP, NULL, &on_hangup);
	*watch = (struct op_watch){
		.child = child,
		.signal_fd = op_signals_open(wanted, err),
		.ignores_hangup = on_hangup.sa_handler == SIG_IGN,
	};
	return watch->signal_fd < 0 ? -1 : 0;
}

static void pass_on(const struct op_child *child, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	bool came_from_terminal = info->ssi_code == SI_KERNEL;

	/* Use SIGTERM, as background jobs ignore SIGINT. A terminal signals the command itself. */
	if (sigismember(&child->ignored, number))
		kill(child->pid, SIGTERM);
	else if (!came_from_terminal)
		kill(child->pid, number);
}

/*
 * The first stop signal is forwarded to the command, and measuring goes on until it exits. A second
 * one stops measuring and leaves the command running.
 */
static bool ask_to_stop(struct op_watch *watch, const struct signalfd_siginfo *info)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (!watch->child->pid)
		return true;
	if (!watch->first_signal_at) {
		watch->first_signal_at = now;
		pass_on(watch->child, info);
	} else if (now - watch->first_signal_at > ECHO_TIME) {
		watch->given_up_by = (int)info->ssi_signo;
	}
	return watch->given_up_by;
}

static bool asks_to_stop(int number)
{
	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

/* Returns whether to stop. */
static bool handle_signal(struct op_watch *watch, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;

	if (asks_to_stop(number))
		return (number != SIGHUP || !watch->ignores_hangup) && ask_to_stop(watch, info);
	if (watch->can_pause && (number == SIGUSR1 || number == SIGUSR2)) {
		watch->is_paused = number == SIGUSR2;
		return false;
	}

	/* Stop if there is no command, or if we hit RLIMIT_CPU and the kernel will soon kill us. */
	if (!watch->child->pid || (number == SIGXCPU && info->ssi_code == SI_KERNEL))
		return true;

	/* Forward any other signal to the command. */
	kill(watch->child->pid, number);
	return false;
}

bool op_watch_handle_signals(struct op_watch *watch)
{
	struct signalfd_siginfo info;
	bool heard_from_child = false;
	bool stops = false;

	for (int number; (number = op_signals_next(watch->signal_fd, &info));) {
		if (number == SIGCHLD)
			heard_from_child = true;
		else
			stops |= handle_signal(watch, &info);
	}

	/*
	 * Resumed threads raise more SIGCHLDs, so serving the tracer inside the loop could keep it
	 * from ever ending.
	 */
	if (heard_from_child && watch->tracer)
		return op_tracer_serve(watch->tracer) || stops;
	return (heard_from_child && watch->child->released && op_child_reap(watch->child, false)) ||
	       stops;
}

bool op_watch_wait(struct op_watch *watch, uint64_t deadline)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	uint64_t wait_ns = deadline > now ? OP_MIN(deadline - now, OP_DAY) : 0;
	struct timespec timeout = op_ns_timespec(wait_ns);

	ppoll(&(struct pollfd){ .fd = watch->signal_fd, .events = POLLIN }, 1, &timeout, NULL);
	return op_watch_handle_signals(watch);
}

/* The end of measuring is no reason to kill the user's command, so wait for it. */
int op_watch_finish(struct op_watch *watch)
{
	struct op_child *child = watch->child;

	if (!op_child_reap(child, false) && !watch->given_up_by)
		op_log("waiting for the command (pid %d) to end; Ctrl-C ends it", child->pid);
	while (child->pid && !watch->given_up_by)
		op_watch_wait(watch, OP_NO_DEADLINE);
	op_close(&watch->signal_fd);
	if (child->pid)
		op_log("the command (pid %d) is still running", child->pid);
	return child->pid ? OP_STATUS_KILLED + watch->given_up_by : child->exit_status;
}
