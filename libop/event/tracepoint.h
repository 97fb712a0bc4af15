/* The kernel's tracepoints as events, which are written SUBSYSTEM:NAME. */
#ifndef LIBOP_EVENT_TRACEPOINT_H
#define LIBOP_EVENT_TRACEPOINT_H

#include "libop/event/event.h"

/* The length of SUBSYSTEM:NAME if the specification could begin with that, or else 0. */
size_t op_tracepoint_measure(const char *spec);

/*
 * name is SUBSYSTEM:NAME, in any letter case. The failure is OP_ERROR_NOT_FOUND if the kernel has
 * no such subsystem, and so the name may be no tracepoint's at all.
 */
int op_tracepoint_resolve(const char *root, const char *name, struct op_event *event,
			  struct op_error *err);

/* Adds each one's SUBSYSTEM:NAME, in order. */
int op_tracepoints_list(const char *root, struct op_words *names, struct op_error *err);

#endif
