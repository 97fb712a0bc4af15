/* Waits for a deadline, a signal or the end of the command, and passes signals on to it. */
#ifndef DAEMON_TRIGGER_WATCH_H
#define DAEMON_TRIGGER_WATCH_H

#include "daemon/trigger/tracer.h"

#define OP_NEVER UINT64_MAX

struct op_watch {
	struct op_child *child; /* zeroed if there is no command */
	struct op_tracer *tracer; /* while triggers trace the command; it then does the waiting */
	int signal_fd;
	bool ignores_hangup; /* under nohup */
	bool can_pause; /* set it after init: then SIGUSR2 and SIGUSR1 switch the next one */
	bool is_paused;
	uint64_t first_signal_at; /* or 0 */
	int given_up_by; /* the signal that ended the wait for a command that lives on */
};

/* Call after the fork, since it blocks signals. */
int op_watch_init(struct op_watch *watch, struct op_child *child, struct op_error *err);

/* For when signal_fd is ready. Returns true if it is time to stop. */
bool op_watch_handle_signals(struct op_watch *watch);

/* Waits, and does the same; it may return false early. The clock is CLOCK_MONOTONIC. */
bool op_watch_wait(struct op_watch *watch, uint64_t deadline);

/* Waits for the command, if there is one, and returns the status to exit with. */
int op_watch_finish(struct op_watch *watch);

#endif
