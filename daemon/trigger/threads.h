/*
 * Tracks the traced threads through clones, execs, breakpoints and exits, and decides when each is
 * measured.
 */
#ifndef DAEMON_TRIGGER_THREADS_H
#define DAEMON_TRIGGER_THREADS_H

#include "daemon/common/thread_meter.h"
#include "daemon/trigger/outcome.h"
#include "daemon/trigger/region.h"

struct op_traced_thread {
	pid_t tid;
	pid_t pid;
	struct op_traced_space *space; /* NULL until its parent has reported the clone */
	int early_status; /* of a stop before that, or 0 */
	struct op_region region;
	uint64_t number; /* unlike the tid, it is never used again */

	/*
	 * A thread that is started inside another's region follows that thread, its leader: it is
	 * measured whenever the leader is in the region. Its own children inherit the leader. This
	 * is the leader's number, or 0.
	 */
	uint64_t leader;
	bool follows_leader; /* the leader is in its region now, or ended there */
	bool has_followers;

	bool is_measured;
	bool was_measured;
};

struct op_thread_entry {
	uint64_t key;
	struct op_traced_thread *thread;
};

struct op_traced_threads {
	OP_TABLE(struct op_thread_entry) table;
	struct op_space_context context;
	struct op_thread_meter meter;
	struct op_detours detours;
	struct op_trigger_outcome outcome;
	uint64_t latest_number;
	bool is_over; /* there are no more breakpoints */

	/* Until the command has its triggers, a failure ends it. Later ones are warnings. */
	bool is_set_up;
	bool has_failed;
	struct op_error failure;
};

void op_traced_threads_deinit(struct op_traced_threads *threads);

struct op_traced_thread *op_traced_thread_find(struct op_traced_threads *threads, pid_t tid);

/* Adds it if it is new. */
struct op_traced_thread *op_traced_thread_get(struct op_traced_threads *threads, pid_t tid);

/* thread may be NULL. */
void op_traced_thread_remove(struct op_traced_threads *threads, struct op_traced_thread *thread);

/* parent is NULL for the command. */
void op_traced_thread_adopt(struct op_traced_threads *threads, struct op_traced_thread *child,
			    struct op_traced_thread *parent, bool shares_memory);

/* Whichever thread calls exec, it then has the id of its process. */
void op_traced_thread_exec(struct op_traced_threads *threads, pid_t former_tid, pid_t pid);

/* The registers' pc is at a breakpoint. They are changed so that the thread can go on. */
void op_traced_thread_hit(struct op_traced_threads *threads, struct op_traced_thread *thread,
			  struct op_registers *registers);

/* Stops all measuring, and removes all breakpoints. */
void op_traced_threads_end(struct op_traced_threads *threads);

#endif
