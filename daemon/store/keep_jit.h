/*
 * Copies a process's perf map and jitdump into the image store as they grow. They may be written
 * long after the code ran, so reports do the parsing.
 */
#ifndef DAEMON_STORE_KEEP_JIT_H
#define DAEMON_STORE_KEEP_JIT_H

#include "daemon/machine/images/live_image.h"
#include "daemon/store/keep_env.h"

/* How far the copying has come. Set the image, and leave the rest zero. */
struct op_jit_copy {
	struct op_live_image *image;
	uint64_t total_copied;
	uint64_t whole_until; /* all that was written before this time has been copied */
	bool is_cut[OP_JIT_FORMATS]; /* the store has been told that the rest is missing */
	bool is_behind; /* the last try failed, for a cause that may pass */
	uint64_t ask_for_room_at;
};

/*
 * Copies what has been added since the last call. A failure is left in the image's problem. user
 * is given at the first call and when the process ends, and is NULL otherwise.
 */
void op_jit_copy_catch_up(struct op_jit_copy *copy, const struct op_keep_env *env,
			  const struct op_image_user *user);

#endif
