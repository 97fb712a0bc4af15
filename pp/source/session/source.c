#include "pp/source/session/source.h"

#include "libutil/units.h"
#include "pp/model/build.h"
#include "pp/source/segments/select.h"
#include "pp/source/session/session.h"

const struct op_sessions *op_profile_sessions(const struct op_profile *profile)
{
	return profile->provenance.source_state;
}

static void destroy_sessions(void *sessions)
{
	op_sessions_deinit(sessions);
	free(sessions);
}

static void empty_profile(struct op_profile *profile)
{
	op_profile_deinit(profile);
	*profile = (struct op_profile){ 0 };
}

/* If the daemon merges windows that are partly read, this starts again, so none counts twice. */
static int select_samples(struct op_profile *profile, const struct op_query *query,
			  struct op_error *err)
{
	enum { ATTEMPTS = 100 };

	for (int attempt = 1;; attempt++) {
		struct op_sessions *sessions = op_new(struct op_sessions);

		profile->provenance.source_state = sessions;
		profile->provenance.destroy_source_state = destroy_sessions;
		if (op_sessions_open(sessions, query, err) < 0)
			return -1;
		if (op_select_samples(profile, query, sessions, err) == 0)
			return 0;
		if (err->kind != OP_ERROR_CHANGED || attempt == ATTEMPTS)
			return -1;
		empty_profile(profile);
	}
}

/* If no window starts in the query's range of time, this reads the window around that range. */
static int select_range(struct op_profile *profile, const struct op_query *query,
			struct op_error *err)
{
	struct op_provenance *provenance = &profile->provenance;
	struct op_query widened = *query;

	if (select_samples(profile, query, err) < 0)
		return -1;
	if (provenance->end_ns > provenance->start_ns || profile->samples.count ||
	    !provenance->begins_within_window)
		return 0;
	empty_profile(profile);
	widened.spec.takes_enclosing_window = true;
	if (select_samples(profile, &widened, err) < 0)
		return -1;
	provenance->has_enclosing_window = true;
	op_profile_warn(profile,
			"no stored window starts in that range, so this is the whole window around "
			"it: %s from %s",
			op_show_time(provenance->end_ns - provenance->start_ns).text,
			op_show_date(provenance->start_ns).text);
	return 0;
}

static void warn_about_runs(struct op_profile *profile, const struct op_open_session *session,
			    const struct op_spec *spec)
{
	const struct op_manifest *manifest = &session->manifest;

	op_each (run, &manifest->runs) {
		if (op_run_is_in_range(manifest, run, spec))
			op_warn_about_run(profile, session, run);
	}
	if (spec->since_ns && spec->since_ns < manifest->dropped_until_ns)
		op_profile_warn(
			profile,
			"what was recorded before %s has been dropped, for --keep or --max-size",
			op_show_date(manifest->dropped_until_ns).text);
}

static void find_recorded_span(struct op_provenance *provenance, const struct op_sessions *sessions)
{
	uint64_t start_ns = UINT64_MAX;
	uint64_t end_ns = 0;

	op_each (session, sessions) {
		op_each (info, &session->manifest.segments) {
			struct op_segment_info extent = op_session_segment_extent(session, info);

			start_ns = OP_MIN(start_ns, extent.start_ns);
			end_ns = OP_MAX(end_ns, extent.end_ns);
		}
	}
	provenance->recorded_start_ns = start_ns;
	provenance->recorded_end_ns = end_ns;
}

static int read_sessions(struct op_profile *profile, const struct op_query *query,
			 struct op_error *err)
{
	struct op_provenance *provenance = &profile->provenance;

	if (select_range(profile, query, err) < 0)
		return -1;

	const struct op_sessions *sessions = op_profile_sessions(profile);

	op_each (session, sessions) {
		*op_vector_add(&provenance->recordings) = (struct op_recording){
			.title = "Session",
			.path = session->path,
			.manifest = &session->manifest,
			.is_live = session->is_recording,
		};
		warn_about_runs(profile, session, &query->spec);
	}
	if (!provenance->window_count)
		find_recorded_span(provenance, sessions);
	return 0;
}

const struct op_profile_source op_session_source = {
	.name = "a session",
	.read = read_sessions,
};
