/* Puts what reports will need of each sampled image into the image store. For one thread. */
#ifndef DAEMON_STORE_KEEPER_H
#define DAEMON_STORE_KEEPER_H

#include "daemon/store/keep_file.h"
#include "daemon/store/keep_jit.h"
#include "daemon/store/keep_module.h"

/* An image that could not be kept, for a cause that may pass. */
struct op_retry {
	struct op_live_image *image;
	struct op_image_user user;
	uint64_t due_at; /* on CLOCK_MONOTONIC */
	uint64_t delay_ns;
};

/* Set env, with its drafts pointing at those here, and leave the rest zero. */
struct op_keeper {
	struct op_keep_env env;
	struct op_kept_files kept_files;
	OP_VECTOR(struct op_retry) retries;

	/* The files that have been written since the last commit, and their images. */
	struct op_draft_batch drafts;
	OP_VECTOR(struct op_retry) uncommitted;

	OP_VECTOR(struct op_jit_copy) jit_copies;
	struct op_kallsyms_cache kallsyms;
};

void op_keeper_deinit(struct op_keeper *keeper);

/* Sets the image's id, its problem and its keep_state. */
void op_keeper_keep(struct op_keeper *keeper, struct op_live_image *image,
		    const struct op_image_user *user);

/* Tries again what could not be kept: with growing pauses, or all at once if it is urgent. */
void op_keeper_retry(struct op_keeper *keeper, bool is_urgent);

/*
 * Call before writing a window. It puts the files that have been kept in place, and copies what JIT
 * runtimes have written since the last call.
 */
void op_keeper_catch_up(struct op_keeper *keeper);

#endif
