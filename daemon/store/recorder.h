/* Does all the writing, on the recorder thread, so that a slow disk never holds up the rings. */
#ifndef DAEMON_STORE_RECORDER_H
#define DAEMON_STORE_RECORDER_H

#include "daemon/aggregate/batch.h"
#include "daemon/store/upkeep.h"
#include "libop/session/write/directory.h"

struct op_recorder;

/*
 * Adds a run to the named session. Copies run; borrows the rest. A run that has a start time is in
 * the past, and ends with its last window.
 */
struct op_recorder *op_recorder_create(const struct op_host *host, const struct op_session_dir *dir,
				       const char *session, const struct op_run *run,
				       struct op_bounds bounds, struct op_notices *notices,
				       struct op_error *err);
void op_recorder_destroy(struct op_recorder *recorder);

/*
 * Both sinks feed one queue. So an image that was submitted before a batch has been kept, and has
 * its final id, by the time that the batch is written.
 */
struct op_batch_sink op_recorder_batch_sink(struct op_recorder *recorder);
struct op_image_sink op_recorder_image_sink(struct op_recorder *recorder);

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

/* Moves the start of the run to now, unless it has a window already. */
void op_recorder_restart_run(struct op_recorder *recorder);

/* After a failed start: leaves the session as it was before this run. Only destroy may follow. */
void op_recorder_cancel(struct op_recorder *recorder);

/* Waits for the thread, ends the run and syncs. command_cpu_ns may be 0. */
int op_recorder_finish(struct op_recorder *recorder, uint64_t command_cpu_ns, struct op_error *err);

#endif
