/* What a thread is doing, in a recording of wall time. */
#ifndef LIBOP_SESSION_FORMAT_THREAD_STATE_H
#define LIBOP_SESSION_FORMAT_THREAD_STATE_H

#include "libop/event/event.h"

/* The name of the event in such a recording, and of the feature that its run lists. */
#define OP_WALL_EVENT "wall-clock"
#define OP_WALL_FEATURE "wall"

/* The path of the image that stands for time whose stack was not sampled. */
#define OP_UNKNOWN_STACK_NAME "[unknown stack]"

/* These numbers are stored in sessions. A runnable thread wants a CPU, but has none. */
enum op_thread_state {
	OP_THREAD_RUNNING = 0,
	OP_THREAD_RUNNABLE = 1,
	OP_THREAD_WAITING = 2,
	OP_THREAD_STATES,
};

/* Sessions store the names of these. */
enum op_wait_reason {
	OP_REASON_UNKNOWN, /* the wait was not sampled */
	OP_REASON_LOCK,
	OP_REASON_GIL, /* Python's global interpreter lock */
	OP_REASON_DISK,
	OP_REASON_NETWORK,
	OP_REASON_PIPE,
	OP_REASON_POLL,
	OP_REASON_SLEEP,
	OP_REASON_CHILD,
	OP_REASON_FAULT,
	OP_REASON_STOPPED,
	OP_REASON_OTHER,
	OP_WAIT_REASONS,
};

/* Both lists end with NULL. */
extern const char *const op_thread_state_names[OP_THREAD_STATES + 1];
extern const char *const op_wait_reason_names[OP_WAIT_REASONS + 1];

static inline bool op_event_is_wall_time(const struct op_event *event)
{
	return strcmp(event->name, OP_WALL_EVENT) == 0;
}

#endif
