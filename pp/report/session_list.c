#include "pp/report/session_list.h"

#include "libutil/directory.h"
#include "libutil/io_fault.h"
#include "libutil/log.h"
#include "pp/source/session/session.h"
#include "pp/view/layout.h"

enum { NAME_WIDTH = 14, DATE_WIDTH = 21, NUMBER_WIDTH = 12 };

static void print_cells(FILE *out, const char *name, const char *start, const char *length,
			const char *samples, const char *size, const char *command)
{
	struct op_text_line line = { .out = out };

	op_text_line_cell(&line, name, NAME_WIDTH);
	op_text_line_cell(&line, start, DATE_WIDTH);
	op_text_line_cell(&line, length, NUMBER_WIDTH);
	op_text_line_cell(&line, samples, NUMBER_WIDTH);
	op_text_line_cell(&line, size, NUMBER_WIDTH);
	op_text_line_cell(&line, command, 0);
	op_text_line_end(&line);
}

static void print_session(const struct op_open_session *session, const char *name, FILE *out)
{
	const struct op_manifest *manifest = &session->manifest;
	const struct op_run *last = manifest->runs.count ? op_manifest_last_run(manifest) : NULL;
	uint64_t start_ns = last ? last->start_ns : 0;
	uint64_t end_ns = last ? last->end_ns : 0;
	uint64_t samples = 0;

	/* Empty windows are not stored, so only a run that has no end yet goes by its windows. */
	op_each (info, &manifest->segments) {
		struct op_segment_info extent = op_session_segment_extent(session, info);

		start_ns = OP_MIN(start_ns, extent.start_ns);
		end_ns = OP_MAX(end_ns, extent.end_ns);
		samples += extent.samples;
	}

	auto_free char *command = op_format("%s%s", last ? last->command_line : "",
					    session->is_recording ? " (recording)" : "");

	print_cells(out, name, op_show_date(start_ns).text,
		    end_ns > start_ns ? op_show_time(end_ns - start_ns).text : "-",
		    op_show_count(samples).text,
		    op_show_size(op_tree_size(AT_FDCWD, session->path)).text, command);
}

int op_print_session_list(const struct op_query *query, bool has_heading, FILE *out,
			  struct op_error *err)
{
	auto_free char *directory = op_sessions_directory(query);
	auto_words struct op_words names = { 0 };

	op_sessions_list(directory, &names);
	if (!names.count && access(directory, R_OK | X_OK) < 0)
		return op_fail_os(err, errno, "cannot list the sessions in %s", directory);
	if (!names.count)
		return op_fail(err,
			       "there are no sessions in %s that you can read; record one with "
			       "operf or opcontrol, or give --session-dir",
			       directory);
	if (has_heading)
		print_cells(out, "session", "start", "length", "samples", "size", "command");
	op_each (name, &names) {
		op_auto(op_session_close) struct op_open_session session = { 0 };

		if (op_session_open(&session, query, directory, *name, err) == 0)
			print_session(&session, *name, out);
		else if (op_check_io_faults(err) == 0)
			op_log("warning: %s", err->message);
	}
	return 0;
}
