#include "pp/report.h"

#include "libutil/log.h"
#include "pp/call_graph.h"
#include "pp/columns.h"
#include "pp/nothing.h"
#include "pp/view/layout.h"

enum { WARNINGS_SHOWN = 12 };

static void print_warnings(const struct op_profile *profile, bool all)
{
	size_t shown = all ? profile->warnings.count :
			     OP_MIN(profile->warnings.count, (size_t)WARNINGS_SHOWN);

	for (size_t i = 0; i < shown; i++)
		op_log("warning: %s", profile->warnings.items[i]);
	if (shown < profile->warnings.count)
		op_log("%zu more warnings; --stats shows them all",
		       profile->warnings.count - shown);
}

/* What the table cannot show: events without a column, and idle time if there is no heading. */
static void print_omissions(const struct op_profile *profile, const struct op_view_options *options)
{
	op_each (event, &profile->events) {
		auto_free char *idle = options->no_header ? op_describe_idle(profile, event) : NULL;

		if (idle)
			op_log("%s", idle);
		if (event->is_selected && !event->selected.count)
			op_log("there are no %s samples to show", event->event.name);
	}
}

static op_view *choose_view(const struct op_report_request *request)
{
	if (request->stats)
		return op_view_stats;
	if (request->folded)
		return op_view_folded;
	if (request->inclusive)
		return op_view_inclusive;
	if (request->call_graph)
		return op_view_call_graph;
	return request->symbols ? op_view_symbols : op_view_summary;
}

int op_report(const struct op_report_request *request, struct op_error *err)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	int loaded = op_profile_load(&profile, &request->query, err);

	print_warnings(&profile, request->stats);
	if (loaded < 0)
		return -1;
	if (!request->stats) {
		if (!profile.samples.count)
			return op_explain_empty_profile(&profile, err);
		if ((request->call_graph && op_call_graph_check(&profile, err) < 0) ||
		    ((request->inclusive || request->folded) &&
		     op_call_tree_check(&profile, err) < 0) ||
		    op_assign_columns(&profile, err) < 0)
			return -1;
		if (request->folded && profile.columns.count > 1)
			return op_fail(
				err,
				"folded stacks can show only one event; choose it with event:NAME");
		print_omissions(&profile, &request->view);
	}

	FILE *out = request->output_path ? fopen(request->output_path, "we") : stdout;

	if (!out)
		return op_fail_os(err, errno, "cannot write %s", request->output_path);
	choose_view(request)(&profile, &request->view, out);
	return op_finish_output(out, err);
}
