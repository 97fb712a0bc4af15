/* Opens tracefs, which has the kernel's tracepoints and takes the definitions of probes. */
#ifndef LIBOP_EVENT_TRACEFS_H
#define LIBOP_EVENT_TRACEFS_H

#include <stdint.h>

#include "libutil/error.h"

/*
 * Returns a descriptor of its root. If it is not mounted, this is a mount of our own, which is in
 * no directory and ends with the descriptor. "root" is "" except in tests.
 */
int op_tracefs_open(const char *root, struct op_error *err);

/* The number that perf_event_attr's config takes for SUBSYSTEM/NAME, or -1 with errno set. */
int64_t op_tracefs_read_id(int tracefs_fd, const char *subsystem, const char *name);

#endif
