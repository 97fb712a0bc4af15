/* The profiled command. It is held before its exec until the events are ready. */
#ifndef DAEMON_COMMON_CHILD_H
#define DAEMON_COMMON_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libutil/text.h"

/*
 * The exit status if the tool itself failed, rather than its command. env and timeout use it too.
 */
enum { OP_EXIT_OWN_FAILURE = 125 };

struct op_child {
	pid_t pid; /* 0 once it has been reaped */
	int gate; /* the child waits for a byte from here before its exec */
	bool released;
	sigset_t ignored; /* the signals that it starts out ignoring */

	/* Once it has been reaped. The times include the children it waited for. */
	int exit_status; /* as a shell would give it */
	uint64_t user_ns;
	uint64_t system_ns;
};

/* Call before changing anything that a child inherits: limits, signals, the environment. */
int op_child_fork(struct op_child *child, const struct op_words *command, struct op_error *err);

/* Returns once the exec has happened. If it failed, the child is reaped with 126 or 127. */
int op_child_release(struct op_child *child, const char *name, struct op_error *err);

/* Lets the child go on, without waiting for its exec. A tracer must serve its stops meanwhile. */
void op_child_open_gate(struct op_child *child);

/* For a tracer, which calls wait4 itself. */
void op_child_note_end(struct op_child *child, int status, const struct rusage *usage);

/* True if it has ended. */
bool op_child_reap(struct op_child *child, bool wait);

/* Ends a child that was never released. Safe on a zeroed one. */
void op_child_deinit(struct op_child *child);

/* Whether a file, or the program that a name runs, is setuid or setgid to someone else. */
bool op_file_changes_identity(const struct stat *status);
bool op_command_changes_identity(const char *name);

#endif
