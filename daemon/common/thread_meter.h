/*
 * The callbacks by which a trigger enables and disables one thread's events, while it is stopped.
 */
#ifndef DAEMON_COMMON_THREAD_METER_H
#define DAEMON_COMMON_THREAD_METER_H

#include <sys/types.h>

#include "libutil/error.h"

struct op_thread_meter {
	void *context;
	int (*start)(void *context, pid_t tid, struct op_error *err);
	void (*stop)(void *context, pid_t tid);

	/* Called after stop when the thread has ended, since its tid may be reused. */
	void (*forget)(void *context, pid_t tid);
};

#endif
