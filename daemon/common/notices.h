/* What the user is told while recording. It goes to stderr and into the session. Thread-safe. */
#ifndef DAEMON_COMMON_NOTICES_H
#define DAEMON_COMMON_NOTICES_H

#include <pthread.h>
#include <stdatomic.h>

#include "libop/session/format/run.h"

struct op_notices {
	pthread_mutex_t lock;
	struct op_notice_list list;

	/* How many notices, from the first on, are about the set-up and hold for every session. */
	size_t lasting;

	size_t left_out;
	atomic_uint clears;
};

#define OP_NOTICES_INIT                           \
	{                                         \
		.lock = PTHREAD_MUTEX_INITIALIZER \
	}

void op_notices_deinit(struct op_notices *notices);

/*
 * Shows and records a notice, unless it is a repeat. Beyond a hundred, the oldest are dropped,
 * notes before warnings.
 */
void op_notify(struct op_notices *notices, enum op_notice_level level, const char *format, ...)
	OP_PRINTF(3);

/* Those given so far will outlast op_notices_clear, which is for the start of a new session. */
void op_notices_make_lasting(struct op_notices *notices);
void op_notices_clear(struct op_notices *notices);

/*
 * A number that is never 0, and differs for each session. A caller that gives a notice only once
 * remembers this, so that it gives it again in the next session.
 */
static inline unsigned op_notices_session(const struct op_notices *notices)
{
	return notices->clears + 1;
}

/* Makes copy the same as the list. Returns whether that changed it. */
bool op_notices_catch_up(struct op_notices *notices, struct op_notice_list *copy);

#endif
