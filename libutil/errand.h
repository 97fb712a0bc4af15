/*
 * An errand is file I/O that may block forever, as on a hung NFS or FUSE mount. It runs on a helper
 * thread while its caller waits, and is abandoned if it stops making progress.
 */
#ifndef LIBUTIL_ERRAND_H
#define LIBUTIL_ERRAND_H

#include <stdint.h>

#include "libutil/error.h"

struct op_errand {
	/* An abandoned errand outlives its caller, so these may use only what the job owns. */
	void (*run)(void *job);
	void (*destroy)(void *job);
	void *job;

	/* The file it works on. While an errand is stuck, others in its directory fail at once. */
	const char *path;

	/* How long it may block without using any CPU time. 0 means three seconds. */
	uint64_t patience_ns;
};

/*
 * Returns 0 once the errand has run. After a failure the caller no longer owns the job: it has been
 * destroyed, or will be when run() returns. This is thread-safe.
 */
int op_errand_run(const struct op_errand *errand, struct op_error *err);

#endif
