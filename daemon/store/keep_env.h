/* What the code that keeps each kind of image is given, and the outcomes that it can report. */
#ifndef DAEMON_STORE_KEEP_ENV_H
#define DAEMON_STORE_KEEP_ENV_H

#include "daemon/common/notices.h"
#include "daemon/host/host.h"
#include "libop/session/write/directory.h"
#include "libutil/draft_batch.h"

struct op_keep_env {
	const struct op_host *host;
	const struct op_session_dir *dir;
	struct op_notices *notices;
	struct op_draft_batch *drafts; /* the keeper commits it */

	/* Called before a file is copied. False if that would take too much of --max-size. */
	bool (*make_room)(void *context, uint64_t size);
	void *context;
};

enum op_keep_outcome {
	OP_KEPT,
	OP_FOLLOWED, /* its files grow: they are copied again before each window is written */
	OP_KEPT_WITHOUT_COPY, /* it has its names, and the copy is to be tried again */
	OP_NOT_KEPT_YET, /* for a cause that may pass, such as a full disk */
	OP_NOT_FOUND_YET, /* another process that maps it may still lead to it */
	OP_NEVER_KEPT,
};

static inline enum op_keep_outcome op_outcome_of_failure(const struct op_error *err)
{
	bool may_pass = err->kind == OP_ERROR_NO_RESOURCES || err->code == EIO ||
			err->code == ENOTCONN || err->code == ETIMEDOUT;

	return may_pass ? OP_NOT_KEPT_YET : OP_NEVER_KEPT;
}

#endif
