#include "daemon/store/recorder.h"

#include "daemon/store/keeper.h"
#include "libop/session/write/writer.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "libutil/worker.h"

#define SYNC_INTERVAL OP_MINUTE

enum { MAX_PENDING_BATCHES = 8 };

struct op_recorder {
	const struct op_session_dir *dir;
	struct op_notices *notices;
	struct op_worker *worker;
	atomic_uint pending_batches;
	_Atomic(struct op_batch *) spare_batch;

	pthread_mutex_t health_lock;
	struct op_recorder_health health;

	/* For the recorder thread alone. */
	struct op_run run; /* what each new session starts with */
	uint64_t replayed_until; /* the end of the last window, if the run is in the past */
	struct op_session_writer *session; /* NULL if a reset could not make a new one */
	struct op_keeper keeper;
	struct op_upkeep upkeep;
	uint64_t sweeps_seen;
	uint64_t synced_at;
	uint64_t written; /* samples, in this session */
	struct op_ledger owed; /* the ledgers of windows that had no session to go into */
	bool has_unsaved_notices;
};

struct keep_request {
	struct op_live_image *image;
	struct op_image_user user;
};

static int open_session(struct op_recorder *recorder, const char *name, struct op_error *err)
{
	const struct op_session_dir *dir = recorder->dir;

	if (recorder->session)
		return 0;
	if (!recorder->replayed_until)
		recorder->run.start_ns = op_clock_ns(CLOCK_REALTIME);
	op_notices_catch_up(recorder->notices, &recorder->run.notices);
	recorder->session =
		op_session_writer_open(dir->samples_fd, name, &recorder->run, &dir->ownership, err);
	if (!recorder->session)
		return op_fail_within(err, "cannot record into %s/" OP_SAMPLES_DIR, dir->path);
	op_session_writer_keep_reserve(recorder->session);
	op_session_writer_count_unwritten(recorder->session, &recorder->owed);
	recorder->owed = (struct op_ledger){ 0 };
	op_upkeep_begin(&recorder->upkeep, recorder->session);
	return 0;
}

static bool make_room(void *context, uint64_t size)
{
	struct op_recorder *recorder = context;

	return op_upkeep_make_room(&recorder->upkeep, recorder->session, size);
}

struct op_recorder *op_recorder_create(const struct op_host *host, const struct op_session_dir *dir,
				       const char *session, const struct op_run *run,
				       struct op_bounds bounds, struct op_notices *notices,
				       struct op_error *err)
{
	struct op_recorder *recorder = op_new(struct op_recorder);

	recorder->dir = dir;
	recorder->notices = notices;
	recorder->run = op_run_copy(run);
	recorder->replayed_until = run->start_ns;
	recorder->keeper.env = (struct op_keep_env){ .host = host,
						     .dir = dir,
						     .notices = notices,
						     .drafts = &recorder->keeper.drafts,
						     .make_room = make_room,
						     .context = recorder };
	recorder->upkeep = (struct op_upkeep){ .bounds = bounds, .dir = dir, .notices = notices };
	recorder->synced_at = op_clock_ns(CLOCK_MONOTONIC);
	pthread_mutex_init(&recorder->health_lock, NULL);
	recorder->worker = op_worker_create("recorder", recorder, err);
	if (!recorder->worker || open_session(recorder, session, err) < 0) {
		op_recorder_destroy(recorder);
		return NULL;
	}
	return recorder;
}

void op_recorder_destroy(struct op_recorder *recorder)
{
	if (!recorder)
		return;
	op_worker_destroy(recorder->worker);
	op_session_writer_destroy(recorder->session);
	op_batch_destroy(recorder->spare_batch);
	op_keeper_deinit(&recorder->keeper);
	op_upkeep_deinit(&recorder->upkeep);
	op_run_deinit(&recorder->run);
	pthread_mutex_destroy(&recorder->health_lock);
	free(recorder);
}

static void warn_of_failure(struct op_recorder *recorder, const struct op_error *failure)
{
	/* A notice is given only once, so later spells of failure are logged here. */
	if (!recorder->health.failing && recorder->health.unwritten)
		op_log("%s; samples are being lost again", failure->message);
	if (op_is_disk_full(failure->code))
		op_notify(recorder->notices, OP_WARNING,
			  "%s; samples are being lost. Make room in %s", failure->message,
			  recorder->dir->path);
	else if (op_session_dir_state(recorder->dir) != OP_DIR_REMOVED)
		op_notify(recorder->notices, OP_WARNING, "%s; samples are being lost",
			  failure->message);
}

static void set_health(struct op_recorder *recorder, const struct op_error *failure,
		       uint64_t unwritten)
{
	if (failure)
		warn_of_failure(recorder, failure);
	else if (recorder->health.failing)
		op_log("samples are being written again");

	pthread_mutex_lock(&recorder->health_lock);
	recorder->health.failing = failure;
	recorder->health.unwritten += unwritten;
	if (failure)
		recorder->health.failure = *failure;
	pthread_mutex_unlock(&recorder->health_lock);
}

struct op_recorder_health op_recorder_health(struct op_recorder *recorder)
{
	pthread_mutex_lock(&recorder->health_lock);
	struct op_recorder_health health = recorder->health;
	pthread_mutex_unlock(&recorder->health_lock);
	return health;
}

static void update_notices(struct op_recorder *recorder)
{
	recorder->has_unsaved_notices |= op_notices_catch_up(
		recorder->notices, &op_session_writer_run(recorder->session)->notices);
}

static int save_notices(struct op_recorder *recorder, struct op_error *err)
{
	update_notices(recorder);
	if (recorder->has_unsaved_notices && op_session_writer_save_run(recorder->session, err) < 0)
		return -1;
	recorder->has_unsaved_notices = false;
	return 0;
}

static int sync_session(struct op_recorder *recorder, struct op_error *err)
{
	recorder->synced_at = op_clock_ns(CLOCK_MONOTONIC);
	op_return_free_memory();
	return op_session_writer_sync(recorder->session, err);
}

static int finish_session(struct op_recorder *recorder, struct op_error *err)
{
	update_notices(recorder);
	return op_session_writer_finish(
		recorder->session, recorder->replayed_until ?: op_clock_ns(CLOCK_REALTIME), err);
}

/* If someone has removed or renamed the current session, makes way for a new one. */
static void check_session(struct op_recorder *recorder)
{
	struct op_error ignored;

	if (!recorder->session || op_name_leads_to(recorder->dir->samples_fd, OP_CURRENT_SESSION,
						   op_session_writer_fd(recorder->session)))
		return;
	finish_session(recorder, &ignored);
	op_session_writer_destroy(op_take(&recorder->session));
	if (op_session_dir_state(recorder->dir) == OP_DIR_REMOVED)
		return;
	op_notify(
		recorder->notices, OP_WARNING,
		"the current session was removed or renamed while it was being recorded; this one "
		"holds what came after");
	pthread_mutex_lock(&recorder->health_lock);
	recorder->health.removed += recorder->written;
	pthread_mutex_unlock(&recorder->health_lock);
	recorder->written = 0;
}

static void write_window(struct op_recorder *recorder, const struct op_window *window)
{
	/* Sync now if the next window would come too late for it. */
	uint64_t next_chance = op_clock_ns(CLOCK_MONOTONIC) + recorder->run.window_ns;
	uint64_t samples = window->ledger.counts[OP_STORED];
	struct op_error err;

	if (recorder->replayed_until)
		recorder->replayed_until = OP_MAX(recorder->replayed_until, window->end_ns);
	check_session(recorder);
	if (open_session(recorder, OP_CURRENT_SESSION, &err) < 0) {
		op_ledger_add(&recorder->owed, &window->ledger);
		set_health(recorder, &err, samples);
		return;
	}
	if (op_session_writer_add(recorder->session, window, &err) < 0) {
		set_health(recorder, &err, samples);
		update_notices(recorder);
		op_session_writer_tell_loss(recorder->session, OP_ROUTINE);
		return;
	}
	recorder->written += samples;

	bool failed = save_notices(recorder, &err) < 0 ||
		      (next_chance > recorder->synced_at + SYNC_INTERVAL &&
		       sync_session(recorder, &err) < 0);

	set_health(recorder, failed ? &err : NULL, 0);
}

static void keep_within_bounds(struct op_recorder *recorder, const struct op_window *window)
{
	uint64_t awake = op_clock_ns(CLOCK_MONOTONIC);
	uint64_t suspended = op_clock_ns(CLOCK_BOOTTIME) - awake;
	uint64_t end = window->monotonic_start + (window->end_ns - window->start_ns);

	if (recorder->session)
		op_upkeep_run(&recorder->upkeep, recorder->session,
			      (struct op_upkeep_time){ window->end_ns, end + suspended });
}

static void retry_images(struct op_recorder *recorder, bool is_urgent)
{
	if (!recorder->health.failing)
		op_keeper_retry(&recorder->keeper, is_urgent);
}

/* Completes the window with its images, writes it, and saves the batch for reuse. */
static void write_batch(void *context, void *argument)
{
	struct op_recorder *recorder = context;
	struct op_batch *batch = argument;

	op_keeper_catch_up(&recorder->keeper);
	op_each (slot, &batch->images) {
		struct op_live_image *live = *slot;
		struct op_image image = { live->kind, live->stored.id, live->path,
					  live->stored.problem };

		op_window_add_image(&batch->window, &image);
		op_live_image_release(live);
	}
	write_window(recorder, &batch->window);
	keep_within_bounds(recorder, &batch->window);
	retry_images(recorder, false);

	batch->images.count = 0;
	op_window_clear(&batch->window);
	op_batch_destroy(atomic_exchange(&recorder->spare_batch, batch));
	recorder->pending_batches--;
}

static struct op_batch *new_batch(void *context)
{
	struct op_recorder *recorder = context;

	return atomic_exchange(&recorder->spare_batch, NULL) ?: op_new(struct op_batch);
}

static void submit_batch(void *context, struct op_batch *batch)
{
	struct op_recorder *recorder = context;

	recorder->pending_batches++;
	op_worker_submit(recorder->worker, write_batch, batch);
}

static bool is_behind(void *context)
{
	const struct op_recorder *recorder = context;

	return recorder->pending_batches >= MAX_PENDING_BATCHES;
}

struct op_batch_sink op_recorder_batch_sink(struct op_recorder *recorder)
{
	return (struct op_batch_sink){ new_batch, submit_batch, is_behind, recorder };
}

static void keep_image(void *context, void *argument)
{
	struct op_recorder *recorder = context;
	auto_free struct keep_request *request = argument;

	/* A sweep may have removed files from the store that the keeper remembers as kept. */
	if (recorder->sweeps_seen != recorder->upkeep.sweeps)
		op_table_clear(&recorder->keeper.kept_files.table);
	recorder->sweeps_seen = recorder->upkeep.sweeps;
	op_keeper_keep(&recorder->keeper, request->image, &request->user);
	op_live_image_release(request->image);
}

static void submit_image(void *context, struct op_live_image *image,
			 const struct op_image_user *user)
{
	struct op_recorder *recorder = context;
	struct keep_request *request = op_new(struct keep_request);

	*request = (struct keep_request){ op_live_image_hold(image), *user };
	image->keep_state = OP_KEEP_QUEUED;
	op_worker_submit(recorder->worker, keep_image, request);
}

struct op_image_sink op_recorder_image_sink(struct op_recorder *recorder)
{
	return (struct op_image_sink){ submit_image, recorder };
}

static int start_afresh(struct op_recorder *recorder, struct op_error *err)
{
	op_session_writer_destroy(op_take(&recorder->session));
	op_notices_clear(recorder->notices);
	recorder->written = 0;
	recorder->owed = (struct op_ledger){ 0 };
	pthread_mutex_lock(&recorder->health_lock);
	recorder->health = (struct op_recorder_health){ 0 };
	pthread_mutex_unlock(&recorder->health_lock);
	if (open_session(recorder, OP_CURRENT_SESSION, err) < 0)
		return -1;
	retry_images(recorder, true);
	return 0;
}

static int dump(struct op_recorder *recorder, struct op_error *err)
{
	if (recorder->health.failing) {
		op_session_writer_tell_loss(recorder->session, OP_ASKED_FOR);
		*err = recorder->health.failure;
		return -1;
	}
	return save_notices(recorder, err) < 0 ? -1 : sync_session(recorder, err);
}

static int carry_out(struct op_recorder *recorder, const struct op_recorder_request *request,
		     struct op_error *err)
{
	if (request->action == OP_RECORDER_RESET) {
		if (op_session_remove(recorder->dir, OP_CURRENT_SESSION, err) < 0 ||
		    start_afresh(recorder, err) < 0)
			return -1;
		op_upkeep_sweep_images(&recorder->upkeep, recorder->session);
		return 0;
	}
	if (open_session(recorder, OP_CURRENT_SESSION, err) < 0)
		return -1;
	retry_images(recorder, true);
	if (request->action == OP_RECORDER_SYNC)
		return dump(recorder, err);
	if (op_session_rename(recorder->dir, OP_CURRENT_SESSION, request->name, err) < 0)
		return -1;

	struct op_error later;
	int finished = finish_session(recorder, err);

	return start_afresh(recorder, finished < 0 ? &later : err) < 0 ? -1 : finished;
}

static void run_request(void *context, void *argument)
{
	auto_free struct op_recorder_request *request = argument;
	struct op_error err;

	request->done(request->context, request->token,
		      carry_out(context, request, &err) < 0 ? &err : NULL);
	free((char *)request->name);
}

void op_recorder_request(struct op_recorder *recorder, const struct op_recorder_request *request)
{
	struct op_recorder_request *copy = op_new(struct op_recorder_request);

	*copy = *request;
	copy->name = op_strdup(request->name ?: "");
	op_worker_submit(recorder->worker, run_request, copy);
}

static void restart_run(void *context, void *argument)
{
	struct op_recorder *recorder = context;
	auto_free uint64_t *start_ns = argument;

	/* The manifest is written again with the first window. */
	if (recorder->session && !op_session_writer_is_writing(recorder->session))
		op_session_writer_run(recorder->session)->start_ns = *start_ns;
}

void op_recorder_restart_run(struct op_recorder *recorder)
{
	uint64_t *start_ns = op_new(uint64_t);

	*start_ns = op_clock_ns(CLOCK_REALTIME);
	op_worker_submit(recorder->worker, restart_run, start_ns);
}

void op_recorder_cancel(struct op_recorder *recorder)
{
	op_worker_wait(recorder->worker);
	if (recorder->session)
		op_session_writer_cancel(recorder->session);
}

int op_recorder_finish(struct op_recorder *recorder, uint64_t command_cpu_ns, struct op_error *err)
{
	op_worker_wait(recorder->worker);
	if (open_session(recorder, OP_CURRENT_SESSION, err) < 0)
		return -1;
	retry_images(recorder, true);
	op_session_writer_run(recorder->session)->command_cpu_ns = command_cpu_ns;
	return finish_session(recorder, err);
}
