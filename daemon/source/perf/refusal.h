/* Explains why perf_event_open failed, and names the smallest change that would fix it. */
#ifndef DAEMON_SOURCE_PERF_REFUSAL_H
#define DAEMON_SOURCE_PERF_REFUSAL_H

#include "daemon/source/perf/open.h"

/* kernel.perf_event_paranoid. "root" is "" except in tests. */
int op_paranoia(const char *root);

/* For "run as ...": the root user of a user namespace has no right to sample the kernel. */
const char *op_real_root(const char *root);

/* Returns -1. event may be NULL; one with no period or frequency is counted, not sampled. */
int op_explain_refusal(const char *root, int code, const struct op_event *event,
		       struct op_target target, struct op_error *err);

#endif
