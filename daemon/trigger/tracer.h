/*
 * Code triggers. The tracer follows a command and all its threads and children with ptrace, and
 * enables or disables each thread's events when it hits a trigger. Use it from a single thread, and
 * do not wait for children elsewhere: it calls wait4(-1).
 */
#ifndef DAEMON_TRIGGER_TRACER_H
#define DAEMON_TRIGGER_TRACER_H

#include "daemon/common/child.h"
#include "daemon/trigger/threads.h"

struct op_tracer;

/* The pointers are borrowed. The child must not have been released yet. */
struct op_tracer_options {
	const struct op_triggers *triggers;
	struct op_child *child;
	struct op_thread_meter meter;
	struct op_notices *notices;
};

struct op_tracer *op_tracer_create(const struct op_tracer_options *options, struct op_error *err);

/* Detaches first, if need be. */
void op_tracer_destroy(struct op_tracer *tracer);

/*
 * Use this instead of op_child_release. It returns once the triggers are set. If they cannot be,
 * the child is killed before any of its code has run, and counts as never released.
 */
int op_tracer_release(struct op_tracer *tracer, const char *name, struct op_error *err);

/* Call after each SIGCHLD, in place of op_child_reap. True if the command has ended. */
bool op_tracer_serve(struct op_tracer *tracer);

/* Detaches from whatever is still running, and adds notices about what the triggers did. */
void op_tracer_finish(struct op_tracer *tracer);

/* False if the start trigger was never hit. */
bool op_tracer_has_measured(const struct op_tracer *tracer);

/* Lasts as long as the tracer. */
struct op_detours *op_tracer_detours(struct op_tracer *tracer);

#endif
