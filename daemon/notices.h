/* What the user is told while recording. It goes to stderr and into the session. Thread-safe. */
#ifndef DAEMON_NOTICES_H
#define DAEMON_NOTICES_H

#include <pthread.h>

#include "libop/session/run.h"

struct op_notices {
	pthread_mutex_t lock;
	struct op_notice_list list;
};

#define OP_NOTICES_INIT                           \
	{                                         \
		.lock = PTHREAD_MUTEX_INITIALIZER \
	}

void op_notices_deinit(struct op_notices *notices);

/* Says each text once, and stops after a hundred. */
void op_notify(struct op_notices *notices, enum op_notice_level level, const char *format, ...)
	OP_PRINTF(3);

/* Appends to copy the notices that it does not have yet. Returns whether there were any. */
bool op_notices_catch_up(struct op_notices *notices, struct op_notice_list *copy);

#endif
