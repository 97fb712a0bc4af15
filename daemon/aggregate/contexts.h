/* Gives each sample its context in the open window: who was running, and where. */
#ifndef DAEMON_AGGREGATE_CONTEXTS_H
#define DAEMON_AGGREGATE_CONTEXTS_H

#include "daemon/host/live/cgroups.h"
#include "daemon/machine/tasks/tasks.h"
#include "libop/session/format/window.h"

struct op_contexts {
	struct op_cgroups cgroups;
	unsigned separation;
	struct op_window *window;
	uint64_t window_serial;

	/* The contexts of processes sampled in exec, before their program was known. */
	OP_VECTOR(uint32_t) unfinished;
	uint32_t placeholders;
};

void op_contexts_init(struct op_contexts *contexts, const char *root, unsigned separation);
void op_contexts_deinit(struct op_contexts *contexts);

void op_contexts_begin_window(struct op_contexts *contexts, struct op_window *window,
			      uint64_t serial);
void op_contexts_end_window(struct op_contexts *contexts);

uint32_t op_contexts_of_sample(struct op_contexts *contexts, struct op_task *task,
			       const struct op_record *record);

/* Call after each task record. task may be NULL. */
void op_contexts_task_changed(struct op_contexts *contexts, struct op_task *task);

#endif
