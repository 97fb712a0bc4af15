/*
 * Defines the probe events of a list in tracefs, and makes sure that they are removed again.
 *
 * The uprobe PMU would need no definitions. But it cannot follow a command: the kernel reads the
 * file's name again at each fork, from the forking program's memory, and the fork then fails.
 *
 * A definition outlives the process that made it. So a small process waits for our end, however
 * that comes, and removes them. If it is killed too, the next one to define a probe does that.
 */
#ifndef DAEMON_SOURCE_PERF_UPROBES_H
#define DAEMON_SOURCE_PERF_UPROBES_H

#include "libop/event/event.h"

/* All zeros is none. */
struct op_uprobes {
	bool are_defined;
	int remover_fd; /* a socket to that process */
};

/* Gives those events their configs. Call this before any thread is started. */
int op_uprobes_define(struct op_uprobes *uprobes, struct op_event_list *events,
		      struct op_error *err);

/* Call this once the events are closed, and after a failure too. */
void op_uprobes_remove(struct op_uprobes *uprobes);

#endif
