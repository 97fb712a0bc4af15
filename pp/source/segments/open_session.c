#include "pp/source/segments/open_session.h"

#include "libop/session/read/recovery.h"
#include "libutil/file.h"
#include "libutil/units.h"
#include "pp/model/build.h"

void op_session_close(struct op_open_session *session)
{
	if (!session->path)
		return;
	free(op_take(&session->path));
	op_close(&session->fd);
	op_close(&session->images_fd);
	op_manifest_deinit(&session->manifest);
	if (session->format && session->format->close)
		session->format->close(session);
}

void op_sessions_deinit(struct op_sessions *sessions)
{
	op_each (session, sessions)
		op_session_close(session);
	op_vector_deinit(sessions);
}

struct op_segment *op_session_open_segment(const struct op_open_session *session,
					   const struct op_segment_info *info, struct op_error *err)
{
	return session->format->open_segment(session, info, err);
}

bool op_session_has_retired(const struct op_open_session *session,
			    const struct op_segment_info *info)
{
	return session->format->was_retired && session->format->was_retired(session, info);
}

int op_fail_as_changing(const struct op_open_session *session, struct op_error *err)
{
	return op_fail_as(
		err, OP_ERROR_CHANGED,
		"%s keeps changing while it is read; try again, or select less with since:",
		session->path);
}

int op_session_catch_up(struct op_open_session *session, uint64_t sequence, size_t *index,
			struct op_error *err)
{
	struct op_manifest *manifest = &session->manifest;

	op_manifest_deinit(manifest);
	*manifest = (struct op_manifest){ 0 };
	if (op_manifest_load(session->fd, manifest, err) < 0)
		return op_error_is_data_loss(err) ? op_fail_as_changing(session, err) : -1;
	*index = 0;
	op_each (info, &manifest->segments) {
		if (info->first_sequence >= sequence)
			break;
		if (info->next_sequence > sequence)
			return op_fail_as_changing(session, err);
		++*index;
	}
	return 0;
}

struct op_segment_info op_session_segment_extent(const struct op_open_session *session,
						 const struct op_segment_info *info)
{
	struct op_segment_info extent = *info;
	struct op_error ignored;
	auto_segment struct op_segment *segment =
		info->next_sequence ? NULL : op_session_open_segment(session, info, &ignored);

	if (!info->next_sequence)
		op_segment_info_complete(&extent, segment);
	return extent;
}

bool op_segment_is_in_range(const struct op_segment_info *info, const struct op_spec *spec)
{
	return op_spec_allows_times(spec, info->start_ns,
				    info->next_sequence ? info->end_ns : UINT64_MAX);
}

bool op_run_is_in_range(const struct op_manifest *manifest, const struct op_run *run,
			const struct op_spec *spec)
{
	op_each (info, &manifest->segments) {
		if (info->run == run->number && op_segment_is_in_range(info, spec))
			return true;
	}
	return !op_spec_has_times(spec);
}

void op_warn_about_run(struct op_profile *profile, const struct op_open_session *session,
		       const struct op_run *run)
{
	bool is_last = run == op_manifest_last_run(&session->manifest);

	if (!run->end_ns && !(is_last && session->is_recording))
		op_profile_warn(
			profile,
			"the recording begun at %s was cut off; all that came after its last "
			"window is missing",
			op_show_date(run->start_ns).text);
	op_each (notice, &run->notices) {
		if (notice->level != OP_NOTE)
			op_profile_warn(profile, "%s", notice->text);
	}
}
