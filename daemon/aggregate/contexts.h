/* Gives each sample its context in the open window: its program, thread, CPU and cgroup. */
#ifndef DAEMON_AGGREGATE_CONTEXTS_H
#define DAEMON_AGGREGATE_CONTEXTS_H

#include "daemon/machine/machine.h"
#include "libop/session/format/window.h"

/* Set the first two, and leave the rest zero. */
struct op_contexts {
	struct op_machine *machine;
	unsigned separation;
	struct op_window *window;
	uint64_t window_serial;

	/*
	 * A process that is sampled during its exec has no program yet. Its contexts get a numbered
	 * placeholder instead, and are listed here until the program is mapped.
	 */
	OP_VECTOR(uint32_t) unfinished;
	uint32_t placeholders; /* how many have been given out */
};

void op_contexts_deinit(struct op_contexts *contexts);

void op_contexts_begin_window(struct op_contexts *contexts, struct op_window *window,
			      uint64_t serial);
void op_contexts_end_window(struct op_contexts *contexts);

uint32_t op_contexts_of_sample(struct op_contexts *contexts, const struct op_placed_sample *sample);

/* Call after each task record. task may be NULL. */
void op_contexts_task_changed(struct op_contexts *contexts, struct op_task *task);

#endif
