/*
 * Code triggers: traces a command with all its threads and children, and switches the events of
 * each thread as it hits them. For one thread of ours, which leaves all waiting for children to it.
 */
#ifndef DAEMON_TRIGGER_TRACER_H
#define DAEMON_TRIGGER_TRACER_H

#include "daemon/common/child.h"
#include "daemon/trigger/threads.h"

struct op_tracer;

/* All borrowed. The child has not been released yet. */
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
 * In place of op_child_release. Returns once the triggers are set. If they cannot be, the child
 * is ended before any of its code has run, and counts as never released.
 */
int op_tracer_release(struct op_tracer *tracer, const char *name, struct op_error *err);

/* Call after each SIGCHLD, in place of op_child_reap. True if the command has ended. */
bool op_tracer_serve(struct op_tracer *tracer);

/* Lets whatever still runs go on untraced, and gives notice of what the triggers did. */
void op_tracer_finish(struct op_tracer *tracer);

/* False if the start trigger was never hit. */
bool op_tracer_has_measured(const struct op_tracer *tracer);

/* Lasts as long as the tracer. */
struct op_detours *op_tracer_detours(struct op_tracer *tracer);

#endif
