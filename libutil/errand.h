/*
 * Errands: work on files that may never answer, as on a hung NFS or FUSE mount. An errand runs on
 * a helper thread while its caller waits, and is left behind if it stops making progress.
 */
#ifndef LIBUTIL_ERRAND_H
#define LIBUTIL_ERRAND_H

#include <stdint.h>

#include "libutil/error.h"

struct op_errand {
	/* It may outlive its caller, so it must use nothing but what the job owns. */
	void (*run)(void *job);
	void (*destroy)(void *job);
	void *job;

	/* While an errand is stuck on one file, none is started for another in its directory. */
	const char *path;

	/* For how long it may be blocked without using any CPU time. 0 is three seconds. */
	uint64_t patience_ns;
};

/*
 * Returns 0 once it has run. After a failure the job is no longer the caller's: it has been
 * destroyed, or will be when it returns. Safe from any thread.
 */
int op_errand_run(const struct op_errand *errand, struct op_error *err);

#endif
