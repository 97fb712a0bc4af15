/* Does all the writing, on a thread of its own, so that a slow disk never holds up the rings. */
#ifndef DAEMON_STORE_RECORDER_H
#define DAEMON_STORE_RECORDER_H

#include "daemon/machine/images/live_image.h"
#include "daemon/store/upkeep.h"
#include "libop/session/format/window.h"
#include "libop/session/write/directory.h"

/* A window whose images have yet to be identified. */
struct op_batch {
	struct op_window window;
	OP_VECTOR(struct op_live_image *) images; /* by the window's image id */
};

void op_batch_destroy(struct op_batch *batch);

struct op_recorder;

/* Adds a run to the named session. Copies run; borrows the rest. "root" is "" except in tests. */
struct op_recorder *op_recorder_create(const char *root, const struct op_session_dir *dir,
				       const char *session, const struct op_run *run,
				       struct op_bounds bounds, struct op_notices *notices,
				       struct op_error *err);
void op_recorder_destroy(struct op_recorder *recorder);

/* An empty batch, to fill and then submit. */
struct op_batch *op_recorder_new_batch(struct op_recorder *recorder);
void op_recorder_submit(struct op_recorder *recorder, struct op_batch *batch);

/* Batches are piling up: submit no more for now. */
bool op_recorder_is_behind(const struct op_recorder *recorder);

/* Has the image identified and its symbols saved, before any batch submitted later. */
void op_recorder_keep(struct op_recorder *recorder, struct op_live_image *image,
		      const struct op_image_user *user);

enum op_recorder_action { OP_RECORDER_SYNC, OP_RECORDER_RESET, OP_RECORDER_SAVE };

struct op_recorder_request {
	enum op_recorder_action action;
	const char *name; /* to save the current session as */

	/* Called on the recorder's thread, after all that was submitted before. err may be NULL. */
	void (*done)(void *context, int token, const struct op_error *err);
	void *context;
	int token;
};

void op_recorder_request(struct op_recorder *recorder, const struct op_recorder_request *request);

struct op_recorder_health {
	uint64_t unwritten; /* samples */
	uint64_t removed; /* samples that were written to a session that someone took away */
	bool failing; /* the latest write */
	struct op_error failure;
};

struct op_recorder_health op_recorder_health(struct op_recorder *recorder);

/* Waits for the thread, ends the run and syncs. command_cpu_ns may be 0. */
int op_recorder_finish(struct op_recorder *recorder, uint64_t command_cpu_ns, struct op_error *err);

#endif
