/*
 * A lookup is a slow query of the host. It runs on a thread of its own, so that the draining thread
 * can go on emptying the rings.
 */
#ifndef DAEMON_HOST_LOOKUP_H
#define DAEMON_HOST_LOOKUP_H

#include <stdatomic.h>
#include <stdbool.h>

#include "libutil/worker.h"

/* Embed this as the first member of a struct that holds the query and its result. */
struct op_lookup {
	void (*run)(struct op_lookup *lookup);

	/*
	 * From op_lookup_start until this is set, only the lookup thread may touch the whole
	 * struct.
	 */
	atomic_bool is_done;
};

struct op_lookup_thread {
	struct op_worker *worker;
	int done_fd; /* a borrowed eventfd, which is signalled after each lookup */
};

int op_lookup_thread_init(struct op_lookup_thread *thread, const char *name, int done_fd,
			  struct op_error *err);

/* Waits for the lookups that have been started. */
void op_lookup_thread_deinit(struct op_lookup_thread *thread);

void op_lookup_start(struct op_lookup_thread *thread, struct op_lookup *lookup);

/* Returns once all lookups are done. */
void op_lookup_thread_wait(struct op_lookup_thread *thread);

#endif
