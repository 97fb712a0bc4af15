/* Waits for a deadline, a signal or the end of the command, and passes signals on to it. */
#ifndef DAEMON_TRIGGER_WATCH_H
#define DAEMON_TRIGGER_WATCH_H

#include "daemon/common/clock.h"
#include "daemon/trigger/tracer.h"

struct op_watch {
	struct op_child *child; /* zeroed if there is no command */
	struct op_tracer *tracer; /* set while the command is traced; it then reaps the command */
	int signal_fd;
	bool ignores_hangup; /* under nohup */
	bool can_pause; /* if set after init, SIGUSR2 sets is_paused and SIGUSR1 clears it */
	bool is_paused;
	uint64_t first_signal_at; /* or 0 */
	int given_up_by; /* the signal that made us stop waiting for the command, or 0 */
};

/* Call after the fork, since it blocks signals. */
int op_watch_init(struct op_watch *watch, struct op_child *child, struct op_error *err);

/* Call this when signal_fd is readable. Returns true if it is time to stop. */
bool op_watch_handle_signals(struct op_watch *watch);

/*
 * Waits for a signal and handles it, or for the deadline on CLOCK_MONOTONIC. Returns true if it is
 * time to stop. It may return false before the deadline.
 */
bool op_watch_wait(struct op_watch *watch, uint64_t deadline);

/* Waits for the command, if there is one, and returns the status to exit with. */
int op_watch_finish(struct op_watch *watch);

#endif
