/* Gives each sample its context in the open window: its program, thread, state, CPU and cgroup. */
#ifndef DAEMON_AGGREGATE_CONTEXTS_H
#define DAEMON_AGGREGATE_CONTEXTS_H

#include "daemon/machine/machine.h"
#include "libop/session/format/window.h"

struct op_off_cpu_key {
	uint32_t running; /* the id of the same thread's context while it runs */
	uint16_t state;
	uint16_t reason;
};

struct op_off_cpu_context {
	struct op_off_cpu_key key;
	uint32_t id; /* plus one */
};

/* Set the first two, and leave the rest zero. */
struct op_contexts {
	struct op_machine *machine;
	unsigned separation;
	struct op_window *window;
	uint64_t window_serial;
	OP_TABLE(struct op_off_cpu_context) off_cpu;
	struct op_buffer set; /* the attribute set that is being made */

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

/* The context of a running thread. */
uint32_t op_contexts_of_sample(struct op_contexts *contexts, const struct op_placed_sample *sample);

/* The same thread's context in any state. Only a waiting thread has a reason. */
uint32_t op_contexts_in_state(struct op_contexts *contexts, uint32_t running,
			      enum op_thread_state state, enum op_wait_reason reason);

/* The context of a thread outside the target, of which only the name is known. */
uint32_t op_contexts_of_outsider(struct op_contexts *contexts, const char *comm);

/* Call after each task record. task may be NULL. */
void op_contexts_task_changed(struct op_contexts *contexts, struct op_task *task);

#endif
