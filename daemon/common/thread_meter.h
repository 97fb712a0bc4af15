/* How a trigger switches the events of single threads, which it does while they are stopped. */
#ifndef DAEMON_COMMON_THREAD_METER_H
#define DAEMON_COMMON_THREAD_METER_H

#include <sys/types.h>

#include "libutil/error.h"

struct op_thread_meter {
	void *context;
	int (*start)(void *context, pid_t tid, struct op_error *err);
	void (*stop)(void *context, pid_t tid);

	/* After a stop. If the id comes again, it is another thread's. */
	void (*forget)(void *context, pid_t tid);
};

#endif
