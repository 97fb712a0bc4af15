#include "pp/push/push.h"

#include <sys/random.h>

#include "libop/session/write/directory.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "libutil/units.h"
#include "pp/push/destination.h"
#include "pp/source/session/session.h"

#define LONGEST_BACKOFF (5 * OP_MINUTE)

/* To bound memory, an upload has at most LARGE_UPLOAD samples, unless one window has more. */
enum { LARGE_UPLOAD = 500000, ATTEMPTS_WHILE_CHANGING = 100 };

struct saved_session {
	uint64_t key; /* its id */
};

struct pusher {
	const struct op_push_request *request;
	struct op_destination *destination;
	char *directory;

	/* How much of one session the server has. */
	uint64_t session; /* 0 if the rest is not known */
	struct op_push_progress progress;

	/* The sessions that existed at the last look, for --follow. */
	uint64_t followed; /* the current one */
	OP_TABLE(struct saved_session) saved;
};

void op_push_prepare(struct op_push_request *request)
{
	request->query.wants_stacks = true;
	request->query.wants_inlined = true;
	request->query.merge = OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID;
	if (request->pyroscope_service)
		request->query.frames = OP_FRAMES_MIXED;
}

static int ask_progress(struct pusher *pusher, const struct op_manifest *manifest,
			struct op_error *err)
{
	struct op_destination *destination = pusher->destination;
	uint64_t session = op_fleet_session_id(manifest);

	if (pusher->session != session && destination->ask_progress) {
		pusher->session = 0;
		pusher->progress.sent_until_ns = 0;
		op_table_clear(&pusher->progress.runs);
		if (destination->ask_progress(destination, manifest, &pusher->progress, err) < 0)
			return -1;
	}
	pusher->session = session;
	return 0;
}

static uint64_t *next_sequence_of(struct pusher *pusher, const struct op_run *run)
{
	struct op_run_progress *progress =
		op_table_get(&pusher->progress.runs, &(uint64_t){ op_fleet_run_id(run) });

	progress->number = run->number;
	return &progress->next_sequence;
}

/* Unsent windows before this sequence number and time are gone, so they are recorded as a gap. */
static int report_any_gap(struct pusher *pusher, const struct op_run *run, uint64_t sequence,
			  uint64_t until_ns, struct op_error *err)
{
	struct op_destination *destination = pusher->destination;
	uint64_t since_ns = OP_MAX(pusher->progress.sent_until_ns, pusher->destination->horizon_ns);
	uint64_t expected = OP_MAX(*next_sequence_of(pusher, run), UINT64_C(1));

	op_each (progress, &pusher->progress.runs) {
		if (progress->number < run->number)
			expected = OP_MAX(expected, progress->next_sequence);
	}
	if (sequence <= expected)
		return 0;
	*next_sequence_of(pusher, run) = sequence;
	if (until_ns <= pusher->destination->horizon_ns)
		return 0;
	op_log("warning: a gap: %s windows before %s were dropped or damaged before they were sent",
	       op_show_count(sequence - expected).text, op_show_date(until_ns).text);

	const struct op_push_gap gap = {
		pusher->session, run, expected, sequence - expected, OP_MIN(since_ns, until_ns),
		until_ns
	};

	return destination->record_gap ? destination->record_gap(destination, &gap, err) : 0;
}

/*
 * Returns the index of the first window to send. One that was merged after a part of it had been
 * sent is sent whole, if the destination counts that once.
 */
static size_t first_unsent(struct pusher *pusher, const struct op_segment *segment)
{
	uint64_t *next = next_sequence_of(pusher, &segment->run);

	op_each (window, &segment->windows) {
		if (window->start_ns < pusher->destination->horizon_ns)
			*next = OP_MAX(*next, window->last_sequence + 1);
		if (!pusher->destination->ask_progress && window->first_sequence < *next &&
		    window->last_sequence >= *next) {
			op_log("warning: a gap: the windows up to %s were merged when only some "
			       "had been sent",
			       op_show_date(window->end_ns).text);
			*next = window->last_sequence + 1;
		}
		if (window->last_sequence >= *next)
			return (size_t)(window - segment->windows.items);
	}
	return segment->windows.count;
}

/*
 * Returns how many windows to send at once. They are consecutive and within one day, which is one
 * partition, so the server inserts all of their rows or none.
 */
static size_t upload_size(const struct op_segment *segment, size_t first)
{
	const struct op_window_info *windows = segment->windows.items + first;
	uint64_t samples = windows[0].ledger.counts[OP_STORED];
	size_t count = 1;

	for (; first + count < segment->windows.count; count++) {
		samples += windows[count].ledger.counts[OP_STORED];
		if (samples > LARGE_UPLOAD ||
		    windows[count].first_sequence != windows[count - 1].last_sequence + 1 ||
		    windows[count].start_ns / OP_DAY != windows[0].start_ns / OP_DAY)
			break;
	}
	return count;
}

/* Returns 1 if it sent some windows, 0 if none were left, or -1. */
static int push_some(struct pusher *pusher, const struct op_open_session *session,
		     const struct op_segment_info *info, struct op_error *err)
{
	auto_segment struct op_segment *segment = op_session_open_segment(session, info, err);

	if (!segment && op_session_has_retired(session, info))
		return op_fail_as_changing(session, err);

	/* A lost segment will show as a gap. One that cannot be opened for now must wait. */
	if (!segment)
		return op_error_is_data_loss(err) ? 0 : op_fail_within(err, "%s", session->path);

	size_t first = first_unsent(pusher, segment);

	if (first == segment->windows.count)
		return 0;

	struct op_destination *destination = pusher->destination;
	size_t count = destination->ask_progress ? upload_size(segment, first) : 1;
	const struct op_window_range range = { session, info, segment, first, count };
	const struct op_window_info *oldest = &segment->windows.items[first];
	const struct op_window_info *last = oldest + count - 1;

	if (report_any_gap(pusher, &segment->run, oldest->first_sequence, oldest->start_ns, err) <
		    0 ||
	    destination->send(destination, &range, err) < 0)
		return -1;
	*next_sequence_of(pusher, &segment->run) = last->last_sequence + 1;
	pusher->progress.sent_until_ns = last->end_ns;
	return 1;
}

static int push_segment(struct pusher *pusher, const struct op_open_session *session,
			const struct op_segment_info *info, struct op_error *err)
{
	const struct op_run *run = op_manifest_run(&session->manifest, info->run);
	int result = 1;

	while (result > 0 &&
	       (!info->next_sequence || info->next_sequence > *next_sequence_of(pusher, run)))
		result = push_some(pusher, session, info, err);
	return result < 0 ? -1 :
			    report_any_gap(pusher, run, info->next_sequence, info->end_ns, err);
}

static int push_session(struct pusher *pusher, const struct op_open_session *session,
			struct op_error *err)
{
	if (session->format->foreign_writer)
		return op_fail(err,
			       "%s is %s's, and has no identity to count it once by; convert "
			       "it with opimport",
			       session->path, session->format->foreign_writer);
	if (session->manifest.is_excerpt)
		return op_fail(err,
			       "%s is from an archive, and would count beside its original; push "
			       "that, or a plain copy of its directory",
			       session->path);
	if (ask_progress(pusher, &session->manifest, err) < 0)
		return -1;
	op_each (info, &session->manifest.segments) {
		if (push_segment(pusher, session, info, err) < 0) {
			pusher->session = 0;
			return -1;
		}
	}
	return 0;
}

/* A saved session is pushed if it was saved since we started, or if an earlier push began on it. */
static int push_saved(struct pusher *pusher, const struct op_open_session *session,
		      struct op_error *err)
{
	uint64_t id = op_fleet_session_id(&session->manifest);

	if (session->format->foreign_writer || session->manifest.is_excerpt ||
	    op_table_find(&pusher->saved, &id))
		return 0;
	if (!pusher->followed && ask_progress(pusher, &session->manifest, err) < 0)
		return -1;
	if ((pusher->followed || pusher->progress.runs.count) &&
	    push_session(pusher, session, err) < 0)
		return -1;
	op_table_get(&pusher->saved, &id);
	return 0;
}

/* After opcontrol --save, or a new run of operf, what was current is under another name. */
static int follow_saves(struct pusher *pusher, uint64_t current, struct op_error *err)
{
	auto_words struct op_words names = { 0 };

	if (current == pusher->followed)
		return 0;
	op_sessions_list(pusher->directory, &names);
	op_each (name, &names) {
		op_auto(op_session_close) struct op_open_session session = { 0 };

		if (strcmp(*name, OP_CURRENT_SESSION) != 0 &&
		    op_session_open(&session, &pusher->request->query, pusher->directory, *name,
				    err) == 0 &&
		    push_saved(pusher, &session, err) < 0)
			return -1;
	}
	if (pusher->followed && !op_table_find(&pusher->saved, &pusher->followed))
		op_log("warning: the session was reset; what it had recorded since the last push "
		       "is not sent");
	pusher->followed = current;
	return 0;
}

static int push_sessions(struct pusher *pusher, struct op_error *err)
{
	const struct op_push_request *request = pusher->request;
	op_auto(op_sessions_deinit) struct op_sessions sessions = { 0 };

	if (op_sessions_open(&sessions, &request->query, err) < 0) {
		/* The daemon may have yet to start. */
		if (request->follows)
			err->kind = OP_ERROR_UNAVAILABLE;
		return -1;
	}
	if (request->follows && !request->query.spec.lists[OP_TAG_SESSION].count &&
	    follow_saves(pusher, op_fleet_session_id(&sessions.items[0].manifest), err) < 0)
		return -1;
	op_each (session, &sessions) {
		if (push_session(pusher, session, err) < 0)
			return -1;
	}
	return 0;
}

static int push_once(struct pusher *pusher, struct op_error *err)
{
	for (int attempt = 1; push_sessions(pusher, err) < 0; attempt++) {
		if (err->kind != OP_ERROR_CHANGED || attempt == ATTEMPTS_WHILE_CHANGING)
			return -1;
	}
	return 0;
}

/* Sleeps for 75% to 100% of the time, so that a fleet's hosts do not all push at once. */
static void sleep_about(uint64_t ns)
{
	uint64_t dice = 0;

	if (getrandom(&dice, sizeof(dice), 0) > 0)
		ns -= dice % (ns / 4 + 1);

	const struct timespec pause = op_ns_timespec(ns);

	nanosleep(&pause, NULL);
}

static int follow(struct pusher *pusher, struct op_error *err)
{
	uint64_t backoff = 0;

	for (;;) {
		int result = push_once(pusher, err);
		bool had_io_fault = op_forget_io_faults();

		if (result == 0) {
			if (backoff)
				op_log("sending again");
			backoff = 0;
		} else if (had_io_fault || err->kind == OP_ERROR_UNAVAILABLE ||
			   err->kind == OP_ERROR_CHANGED) {
			backoff = backoff ? OP_MIN(2 * backoff, LONGEST_BACKOFF) : OP_SECOND;
			op_log("%s; trying again within %s", err->message,
			       op_show_time(backoff).text);
		} else {
			return -1;
		}
		sleep_about(backoff ?: pusher->request->interval_ns);
	}
}

static struct op_destination *open_destination(const char *url,
					       const struct op_push_request *request,
					       struct op_error *err)
{
	const struct op_query *query = &request->query;

	if (!request->pyroscope_service)
		return op_fleet_destination(url, query, &request->labels, err);

	struct op_destination *destination = op_pyroscope_destination(
		url, request->pyroscope_service, query, &request->labels, err);

	if (!destination)
		return NULL;
	destination->horizon_ns = query->spec.since_ns;

	/* After a restart, --follow must not send again what the previous process has sent. */
	if (request->follows && !destination->horizon_ns)
		destination->horizon_ns = query->now_ns;
	return destination;
}

static int conclude(const struct pusher *pusher, int result, struct op_error *err)
{
	const struct op_destination *destination = pusher->destination;

	if (result == 0)
		op_log("sent %s samples in %s windows", op_show_count(destination->samples).text,
		       op_show_count(destination->windows).text);
	else if (err->kind == OP_ERROR_UNAVAILABLE && destination->ask_progress)
		op_error_append(err, "; push again later, and nothing will count twice");
	else if (!destination->ask_progress && pusher->progress.sent_until_ns)
		op_error_append(err, "; the windows up to %s were sent, so go on with since:",
				op_show_date(pusher->progress.sent_until_ns).text);
	if (result == 0 && destination->refused_windows)
		return op_fail(err,
			       "%s windows were refused; since: leaves out those that are too old",
			       op_show_count(destination->refused_windows).text);
	return result;
}

int op_push(const char *url, const struct op_push_request *request, struct op_error *err)
{
	struct pusher pusher = { request, .destination = open_destination(url, request, err) };

	if (!pusher.destination)
		return -1;
	pusher.directory = op_sessions_directory(&request->query);

	int result = conclude(&pusher, (request->follows ? follow : push_once)(&pusher, err), err);

	op_destination_destroy(pusher.destination);
	op_table_deinit(&pusher.progress.runs);
	op_table_deinit(&pusher.saved);
	free(pusher.directory);
	return result;
}
