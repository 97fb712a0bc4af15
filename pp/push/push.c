#include "pp/push/push.h"

#include <inttypes.h>
#include <sys/random.h>

#include "libop/session/write/directory.h"
#include "libutil/log.h"
#include "pp/push/upload.h"
#include "pp/source/fleet/row_binary.h"
#include "pp/source/session/session.h"

#define LONGEST_BACKOFF (5 * OP_MINUTE)

/* To bound memory, an upload has at most LARGE_UPLOAD samples, unless one window has more. */
enum { LARGE_UPLOAD = 500000, ATTEMPTS_WHILE_CHANGING = 100 };

struct run_progress {
	uint64_t key; /* its id */
	uint32_t number;
	uint64_t next_sequence;
};

struct pusher {
	const struct op_push_request *request;
	struct op_server *server;
	struct op_fleet fleet;
	struct op_uploader uploader;
	char *directory;

	/* How much of one session the server has. */
	uint64_t session; /* 0 if the rest is not known */
	OP_TABLE(struct run_progress) runs;
	uint64_t sent_until_ns;

	/* The sessions that existed at the last look, for --follow. */
	uint64_t followed; /* the current one */
	OP_TABLE(struct op_sent_id) saved;
};

void op_push_prepare(struct op_push_request *request)
{
	request->query.wants_stacks = true;
	request->query.wants_inlined = true;
	request->query.merge = OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID;
}

static int read_progress(struct pusher *pusher, const char *condition, struct op_error *err)
{
	auto_buffer struct op_buffer reply = { 0 };

	if (op_server_ask(pusher->server, &reply, err,
			  "SELECT run, toUInt64(any(run_number)), max(first_sequence + sequences), "
			  "max(end_ns) FROM @windows WHERE %s GROUP BY run",
			  condition) < 0)
		return -1;

	struct op_cursor rows = op_cursor_over(reply.items, reply.count);

	while (rows.left) {
		struct run_progress *run =
			op_table_get(&pusher->runs, &(uint64_t){ op_fleet_take_number(&rows) });

		run->number = (uint32_t)op_fleet_take_number(&rows);
		run->next_sequence = op_fleet_take_number(&rows);

		uint64_t end_ns = op_fleet_take_number(&rows);

		pusher->sent_until_ns = OP_MAX(pusher->sent_until_ns, end_ns);
	}
	return op_fleet_check_reply(&rows, err);
}

static int ask_progress(struct pusher *pusher, const struct op_manifest *manifest,
			struct op_error *err)
{
	uint64_t session = op_fleet_session_id(manifest);
	auto_buffer struct op_buffer own_runs = { 0 };
	auto_free char *earlier_runs = op_format("session = %" PRIu64, session);

	if (pusher->session == session)
		return 0;
	pusher->session = 0;
	pusher->sent_until_ns = 0;
	op_table_clear(&pusher->runs);
	op_buffer_printf(&own_runs, "run IN (0");
	op_each (run, &manifest->runs)
		op_buffer_printf(&own_runs, ", %" PRIu64, op_fleet_run_id(run));
	op_buffer_printf(&own_runs, ")");
	if (op_fleet_connect(&pusher->fleet, pusher->server, err) < 0 ||
	    read_progress(pusher, op_buffer_text(&own_runs), err) < 0)
		return -1;

	/* This query is slower. It is needed only to tell how much of the dropped data was sent. */
	if (!pusher->runs.count && manifest->dropped_until_ns &&
	    read_progress(pusher, earlier_runs, err) < 0)
		return -1;
	pusher->session = session;
	return 0;
}

static uint64_t *next_sequence_of(struct pusher *pusher, const struct op_run *run)
{
	struct run_progress *progress =
		op_table_get(&pusher->runs, &(uint64_t){ op_fleet_run_id(run) });

	progress->number = run->number;
	return &progress->next_sequence;
}

/* Unsent windows before this sequence number and time are gone, so they are recorded as a gap. */
static int report_any_gap(struct pusher *pusher, const struct op_run *run, uint64_t sequence,
			  uint64_t until_ns, struct op_error *err)
{
	auto_buffer struct op_buffer row = { 0 };
	uint64_t since_ns = OP_MAX(pusher->sent_until_ns, pusher->fleet.horizon_ns);
	uint64_t expected = OP_MAX(*next_sequence_of(pusher, run), UINT64_C(1));

	op_each (progress, &pusher->runs) {
		if (progress->number < run->number)
			expected = OP_MAX(expected, progress->next_sequence);
	}
	if (sequence <= expected)
		return 0;
	*next_sequence_of(pusher, run) = sequence;
	if (until_ns <= pusher->fleet.horizon_ns)
		return 0;
	op_log("warning: a gap: %s windows before %s were dropped or damaged before they were sent",
	       op_show_count(sequence - expected).text, op_show_date(until_ns).text);
	op_fleet_put_date(&row, until_ns);
	op_fleet_put_number(&row, pusher->session);
	op_fleet_put_number(&row, expected);
	op_fleet_put_number(&row, sequence - expected);
	op_fleet_put_number(&row, OP_MIN(since_ns, until_ns));
	op_fleet_put_number(&row, until_ns);
	op_fleet_put_string(&row, run->host);
	op_fleet_put_strings(&row, &pusher->request->labels);
	return op_server_insert(pusher->server, "gaps", &row, err);
}

/*
 * Returns the index of the first window to send. One that was merged after a part of it had been
 * sent is sent whole.
 */
static size_t first_unsent(struct pusher *pusher, const struct op_segment *segment)
{
	uint64_t *next = next_sequence_of(pusher, &segment->run);

	op_each (window, &segment->windows) {
		if (window->start_ns < pusher->fleet.horizon_ns)
			*next = OP_MAX(*next, window->last_sequence + 1);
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

	size_t count = upload_size(segment, first);
	const struct op_window_info *oldest = &segment->windows.items[first];
	const struct op_window_info *last = oldest + count - 1;

	if (report_any_gap(pusher, &segment->run, oldest->first_sequence, oldest->start_ns, err) <
		    0 ||
	    op_upload_windows(&pusher->uploader, session, info, segment, first, count, err) < 0)
		return -1;
	*next_sequence_of(pusher, &segment->run) = last->last_sequence + 1;
	pusher->sent_until_ns = last->end_ns;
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
	if ((pusher->followed || pusher->runs.count) && push_session(pusher, session, err) < 0)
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
	nanosleep(&(struct timespec){ (time_t)(ns / OP_SECOND), (long)(ns % OP_SECOND) }, NULL);
}

static int follow(struct pusher *pusher, struct op_error *err)
{
	uint64_t backoff = 0;

	for (;;) {
		if (push_once(pusher, err) == 0) {
			if (backoff)
				op_log("sending again");
			backoff = 0;
		} else if (err->kind == OP_ERROR_UNAVAILABLE || err->kind == OP_ERROR_CHANGED) {
			backoff = backoff ? OP_MIN(2 * backoff, LONGEST_BACKOFF) : OP_SECOND;
			op_log("%s; trying again within %s", err->message,
			       op_show_time(backoff).text);
		} else {
			return -1;
		}
		sleep_about(backoff ?: pusher->request->interval_ns);
	}
}

int op_push(struct op_server *server, const struct op_push_request *request, struct op_error *err)
{
	struct pusher pusher = {
		.request = request,
		.server = server,
		.uploader = {
.fleet = &pusher.fleet,
.query = &request->query,
.labels = &request->labels,
},
		.directory = op_sessions_directory(&request->query),
	};
	int result = request->follows ? follow(&pusher, err) : push_once(&pusher, err);

	if (result == 0)
		op_log("sent %s samples in %s windows", op_show_count(pusher.uploader.samples).text,
		       op_show_count(pusher.uploader.windows).text);
	else if (err->kind == OP_ERROR_UNAVAILABLE)
		op_error_append(err, "; push again later, and nothing will count twice");
	op_uploader_deinit(&pusher.uploader);
	op_table_deinit(&pusher.runs);
	op_table_deinit(&pusher.saved);
	free(pusher.directory);
	return result;
}
