#include "pp/top/range.h"

#include "pp/source/session/session.h"

#define SHORTEST_SPAN (2 * OP_SECOND)
#define SHORTEST_FIRST_SPAN (500 * OP_MILLISECOND)

/* The collector needs a moment to write a window. */
#define WRITING_TIME (100 * OP_MILLISECOND)
#define LONGEST_WRITING_TIME (5 * OP_SECOND)
#define RETRY_TIME (500 * OP_MILLISECOND)

/* A window without samples is not stored. So a window that is long overdue is taken to be empty. */
static void add_silence(struct op_top_range *range, const struct op_run *run)
{
	uint64_t due = op_clock_ns(CLOCK_REALTIME) - LONGEST_WRITING_TIME;
	uint64_t boundary = due - due % (run->window_ns ?: OP_SECOND);

	range->first_ns = OP_MIN(range->first_ns, run->start_ns);
	if (boundary > run->start_ns)
		range->last_ns = OP_MAX(range->last_ns, boundary);
}

/* An open segment may have no window yet. Then the one before it has the end. */
static void add_session(struct op_top_range *range, const struct op_open_session *session)
{
	const struct op_manifest *manifest = &session->manifest;

	range->is_recording |= session->is_recording;
	if (manifest->runs.count)
		range->window_ns = op_manifest_last_run(manifest)->window_ns;
	op_each (info, &manifest->segments) {
		struct op_segment_info extent = op_session_segment_extent(session, info);

		range->first_ns = OP_MIN(range->first_ns, extent.start_ns);
		if (!extent.samples)
			continue;
		range->first_sampled_ns = OP_MIN(range->first_sampled_ns, extent.start_ns);
		range->last_sampled_ns = OP_MAX(range->last_sampled_ns, extent.end_ns);
	}
	range->last_ns = OP_MAX(range->last_ns, range->last_sampled_ns);
	if (session->is_recording && manifest->runs.count)
		add_silence(range, op_manifest_last_run(manifest));
}

/* Windows end on the clock, so the first can be too short to say anything. It joins the second. */
static bool has_barely_begun(const struct op_top_range *range)
{
	return range->is_recording && range->last_sampled_ns &&
	       range->last_ns - range->first_sampled_ns <
		       OP_MIN(range->window_ns / 2, SHORTEST_FIRST_SPAN);
}

static int read_extent(struct op_top_range *range, const struct op_query *query,
		       struct op_error *err)
{
	op_auto(op_sessions_deinit) struct op_sessions sessions = { 0 };

	if (op_sessions_open(&sessions, query, err) < 0)
		return -1;
	range->first_ns = range->first_sampled_ns = UINT64_MAX;
	range->last_ns = range->last_sampled_ns = 0;
	range->is_recording = false;
	op_each (session, &sessions)
		add_session(range, session);
	range->first_ns = OP_MIN(range->first_ns, range->last_ns);
	range->window_ns = range->window_ns ?: OP_SECOND;
	if (has_barely_begun(range) && !op_spec_has_times(&query->spec))
		range->first_ns = range->last_ns = 0;
	return 0;
}

static uint64_t in_whole_windows(const struct op_top_range *range, uint64_t ns)
{
	return OP_MAX((ns + range->window_ns - 1) / range->window_ns, UINT64_C(1)) *
	       range->window_ns;
}

int op_top_range_init(struct op_top_range *range, const struct op_query *query, uint64_t span_ns,
		      struct op_error *err)
{
	const struct op_spec *spec = &query->spec;

	if (spec->since_ns && span_ns)
		return op_fail(err, "since: gives the span already; leave out --span");
	if (read_extent(range, query, err) < 0)
		return -1;
	range->is_paused = op_spec_has_times(spec);
	range->end_ns = OP_MIN(spec->until_ns ?: UINT64_MAX, range->last_ns);
	if (spec->since_ns && spec->since_ns < range->end_ns)
		range->span_ns = range->end_ns - spec->since_ns;
	else if (spec->since_ns)
		return op_fail(err, "the recording ends before that time, at %s",
			       op_show_date(range->last_ns).text);
	else if (span_ns)
		range->span_ns = in_whole_windows(range, span_ns);
	else if (range->is_recording)
		range->span_ns =
			in_whole_windows(range, range->shows_each_once ? 1 : SHORTEST_SPAN);
	else
		range->span_ns = in_whole_windows(range, range->last_ns - range->first_ns);
	return 0;
}

int op_top_range_update(struct op_top_range *range, const struct op_query *query,
			struct op_error *err)
{
	if (read_extent(range, query, err) < 0)
		return -1;
	if (range->is_paused || range->end_ns == range->last_ns)
		return 0;
	if (range->shows_each_once && range->last_ns < range->end_ns)
		return 0;
	if (range->shows_each_once)
		range->span_ns = range->last_ns - (range->end_ns ?: range->first_ns - 1);
	range->end_ns = range->last_ns;
	return 1;
}

uint64_t op_top_range_wait(const struct op_top_range *range)
{
	uint64_t now = op_clock_ns(CLOCK_REALTIME);
	uint64_t since_boundary = now % range->window_ns;
	uint64_t to_next = range->window_ns - since_boundary + WRITING_TIME;

	if (since_boundary < WRITING_TIME)
		return WRITING_TIME - since_boundary;
	return range->last_ns < now - since_boundary ? OP_MIN(RETRY_TIME, to_next) : to_next;
}

void op_top_range_step(struct op_top_range *range, int spans)
{
	for (; spans < 0 && range->end_ns > range->first_ns + range->span_ns; spans++)
		range->end_ns -= range->span_ns;
	for (; spans > 0; spans--)
		range->end_ns = OP_MIN(range->end_ns + range->span_ns, range->last_ns);
	range->is_paused = range->end_ns < range->last_ns;
}

void op_top_range_follow(struct op_top_range *range)
{
	range->end_ns = range->last_ns;
	range->is_paused = false;
}

void op_top_range_zoom(struct op_top_range *range, bool widens)
{
	if (!widens)
		range->span_ns = in_whole_windows(range, range->span_ns / 2);
	else if (range->span_ns < OP_MAX(range->last_ns - range->first_ns, OP_MINUTE))
		range->span_ns *= 2;
}
