#include "pp/report/report.h"

#include <sys/stat.h>

#include "libutil/log.h"
#include "libutil/progress.h"
#include "pp/analysis/change.h"
#include "pp/analysis/function_table.h"
#include "pp/load/load.h"
#include "pp/view/layout.h"

/* What the output cannot show: events without a column, and idle time if there is no heading. */
static void print_omissions(const struct op_profile *profile,
			    const struct op_report_request *request)
{
	bool has_heading = request->format == op_text_format && !request->view.no_header;

	op_each (event, &profile->events) {
		auto_free char *idle = has_heading ? NULL : op_describe_idle(profile, event);

		if (idle)
			op_log("%s", idle);
		if (event->is_selected && !event->selected.count)
			op_log("there are no %s samples to show", event->event.name);
	}
	if (profile->arcs.count && !request->view.call_graph)
		op_log("OProfile's pairs of caller and callee are no stacks; only -c shows them");
}

static bool is_only_noise(const struct op_profile *profile, const struct op_row *row)
{
	for (size_t i = 0; i < profile->columns.count; i++) {
		bool is_sampled =
			row->amounts[i].count || row->amounts[profile->columns.count + i].count;

		if (is_sampled && !op_change_in(profile, row->amounts, i).is_noise)
			return false;
	}
	return true;
}

static void print_noise(const struct op_profile *profile, const struct op_view_options *options)
{
	enum { NAMES_SHOWN = 10 };
	auto_rows struct op_rows rows = { 0 };
	auto_words struct op_words names = { 0 };
	size_t noisy = 0;
	size_t shown = 0;

	op_rows_build(&rows, profile, OP_BY_FUNCTION);
	op_rows_sort(&rows, profile, &(struct op_ordering){ 0 });
	op_each (row, &rows) {
		if (!op_row_is_wanted(profile, options, row))
			continue;
		shown++;
		if (is_only_noise(profile, row) && noisy++ < NAMES_SHOWN)
			op_vector_push(
				&names,
				op_format("%.80s", profile->symbols.items[row->key.symbol].name));
	}
	if (noisy > NAMES_SHOWN)
		op_vector_push(&names, op_format("and %zu more, which --format=csv marks",
						 noisy - NAMES_SHOWN));

	auto_free char *list = op_words_join(&names, "; ");

	if (noisy)
		op_log("%zu of the %zu %s %s too small to tell from sampling noise: %s", noisy,
		       shown, op_plural(shown, "change", "changes"), op_plural(noisy, "is", "are"),
		       list);
}

static int check_profile(const struct op_profile *profile, const struct op_report_request *request,
			 struct op_error *err)
{
	const struct op_view_options *view = &request->view;

	if ((view->call_graph && op_call_graph_check(profile, err) < 0) ||
	    (view->inclusive && op_call_tree_check(profile, err) < 0))
		return -1;
	return request->format->check ? request->format->check(profile, view, err) : 0;
}

/* A page that lacks its code looks whole. Devices, pipes and links are left alone. */
static void remove_incomplete(const char *path)
{
	struct stat status;

	if (path && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		unlink(path);
}

static int load_and_print(const struct op_report_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	int loaded = op_profile_load(&profile, &request->query, err);

	op_print_warnings(&profile.provenance, request->view.stats);
	if (loaded < 0 || check_profile(&profile, request, err) < 0)
		return -1;
	if (!request->view.stats)
		print_omissions(&profile, request);

	FILE *out = request->output_path ? fopen(request->output_path, "we") : stdout;

	if (!out)
		return op_fail_os(err, errno, "cannot write %s", request->output_path);

	/* Whatever reads a pipe may be writing to the same terminal. */
	if (!request->output_path)
		op_progress_end();
	op_progress("writing %s", request->output_path ?: "");
	request->format->print(&profile, &request->view, out);
	if (op_finish_output(out, err) < 0) {
		remove_incomplete(request->output_path);
		return -1;
	}
	if (op_profile_is_comparison(&profile) && request->format == op_text_format)
		print_noise(&profile, &request->view);
	return 0;
}

int op_report(const struct op_report_request *request, struct op_error *err)
{
	op_progress_begin();

	int result = load_and_print(request, err);

	op_progress_end();
	return result;
}
