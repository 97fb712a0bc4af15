#include "pp/archive/samples.h"

#include "libop/session/read/window_reader.h"
#include "libop/session/write/writer.h"
#include "libutil/io_fault.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "pp/source/segments/select.h"

#define UNPUBLISHED_SESSION ".copy"

struct copier {
	const struct op_open_session *session;
	const struct op_query *query;
	struct op_session_writer *writer;
	struct op_window window;
	uint64_t end_ns;
};

char *op_session_name(const struct op_open_session *session)
{
	auto_free char *path = op_absolute_path(session->path);

	return op_strdup(op_base_name(path));
}

static bool is_selected(const void *query, const struct op_segment *segment,
			const struct op_entry_key *key)
{
	return op_query_selects(query, segment, key);
}

static void add_warning(struct copier *copier, char *text)
{
	op_vector_push(&op_session_writer_run(copier->writer)->notices,
		       ((struct op_notice){ OP_WARNING, text }));
}

static int copy_segment(struct copier *copier, const struct op_segment_info *info,
			struct op_error *err)
{
	auto_segment struct op_segment *segment =
		op_session_open_segment(copier->session, info, err);
	op_auto(op_window_reader_deinit) struct op_window_reader reader = { 0 };
	int found = 0;

	if (!segment && !op_error_is_data_loss(err))
		return -1;
	if (segment && op_window_reader_init(&reader, segment, is_selected, copier->query, err) < 0)
		return -1;
	while (segment && (found = op_window_reader_next(&reader, &copier->window, err)) > 0) {
		if (!op_spec_allows_window(&copier->query->spec, copier->window.start_ns,
					   copier->window.end_ns, copier->window.mark))
			continue;
		copier->end_ns = OP_MAX(copier->end_ns, copier->window.end_ns);
		if (op_session_writer_add(copier->writer, &copier->window, err) < 0)
			return -1;
	}
	if (op_session_has_retired(copier->session, info))
		return op_fail(err, "the daemon has just merged or dropped old windows; try again");
	if (!segment || segment->damaged_blocks || reader.unreadable)
		add_warning(copier,
			    op_format("samples from about %s are missing: this is a copy of a "
				      "damaged session",
				      op_show_date(info->start_ns).text));
	return found;
}

static int copy_run(struct copier *copier, const struct op_run *run, struct op_error *err)
{
	const struct op_open_session *session = copier->session;
	const struct op_manifest *manifest = &session->manifest;
	bool goes_on = session->is_recording && run == op_manifest_last_run(manifest);
	auto_words struct op_words cautions = { 0 };

	copier->end_ns = run->start_ns;
	op_each (info, &manifest->segments) {
		if (info->run == run->number &&
		    op_segment_is_in_range(info, &copier->query->spec) &&
		    copy_segment(copier, info, err) < 0)
			return -1;
	}
	if (session->format->list_cautions)
		session->format->list_cautions(session, &cautions);
	op_each (caution, &cautions)
		add_warning(copier, op_strdup(*caution));
	return op_session_writer_finish(copier->writer, goes_on ? copier->end_ns : run->end_ns,
					err);
}

int op_copy_samples(const struct op_open_session *session, const struct op_query *query,
		    const struct op_session_dir *dir, struct op_error *err)
{
	struct copier copier = { .session = session, .query = query };
	auto_free char *name = op_session_name(session);
	struct op_error ignored;
	int result = op_manifest_check_rewritable(&session->manifest, err);

	if (result == 0)
		result = op_session_remove(dir, UNPUBLISHED_SESSION, err);
	for (size_t i = 0; result == 0 && i < session->manifest.runs.count; i++) {
		const struct op_run *run = &session->manifest.runs.items[i];

		copier.writer = op_session_writer_open(dir->samples_fd, UNPUBLISHED_SESSION, run,
						       &dir->ownership, err);
		if (copier.writer && !session->format->foreign_writer)
			op_session_writer_mark_excerpt(copier.writer);
		result = copier.writer ? copy_run(&copier, run, err) : -1;
		op_session_writer_destroy(copier.writer);
	}
	op_window_deinit(&copier.window);
	if (result == 0 && op_check_io_faults(err) == 0 && op_session_remove(dir, name, err) == 0 &&
	    op_session_rename(dir, UNPUBLISHED_SESSION, name, err) == 0)
		return 0;
	op_session_remove(dir, UNPUBLISHED_SESSION, &ignored);
	return op_fail_within(err, "cannot copy %s to %s", session->path, dir->path);
}
