/* Which of opreport's options go together. */
#include "libutil/log.h"
#include "pp/load/sources.h"
#include "pp/report/report.h"

static int check_format(const struct op_report_request *request, bool is_comparison,
			struct op_error *err)
{
	const struct op_view_options *view = &request->view;
	const struct op_format *format = request->format;
	bool is_text = format == op_text_format;
	const struct {
		const char *option;
		bool is_given;
		bool is_taken;
	} options[] = {
		{ "--details", view->details, format->traits & OP_TAKES_DETAILS },
		{ "--callgraph", view->call_graph, format->traits & OP_TAKES_CALL_GRAPH },
		{ "--inclusive", view->inclusive, format->traits & OP_TAKES_INCLUSIVE },
		{ "--sort or --reverse-sort", view->ordering.first_count || view->ordering.reverse,
		  format->traits & OP_TAKES_ORDER },
		{ "--debug-info or --show-address", view->show_lines || view->show_address,
		  format->traits & (OP_TAKES_DETAILS | OP_SHOWS_LINES) },
		{ "comparison", is_comparison, format->traits & OP_TAKES_COMPARISON },
		{ "--stats", view->stats, is_text },
		{ "--accumulated", view->accumulated, is_text },
		{ "--global-percent", view->global_percent, is_text },
	};

	for (size_t i = 0; i < OP_COUNT_OF(options); i++) {
		if (options[i].is_given && !options[i].is_taken)
			return op_fail(
				err,
				"the %s format takes no %s; leave it out, or give --format=text",
				format->name, options[i].option);
	}
	if ((format->traits & OP_IS_BINARY) && !request->output_path && isatty(STDOUT_FILENO))
		return op_fail(err, "the %s format is not for a terminal; add -o profile%s",
			       format->name, format->suffixes[0]);
	return 0;
}

static int check_view(const struct op_view_options *view, const struct op_query *query,
		      bool is_comparison, struct op_error *err)
{
	if (view->call_graph + view->inclusive + view->details + view->stats + is_comparison > 1)
		return op_fail(err,
			       "give only one of -c, -d, --inclusive, --stats and a comparison");
	if (query->follows_calls && view->accumulated)
		return op_fail(err, "running totals (-a) make no sense where a sample counts for "
				    "many functions");
	if (view->stats &&
	    (view->symbols || view->threshold > 0 || view->no_header || view->global_percent ||
	     view->ordering.first_count || view->ordering.reverse))
		return op_fail(err,
			       "--stats is a view of its own, and takes no options for tables");
	if (!view->symbols && (view->accumulated || view->show_address || view->show_lines ||
			       query->include_symbols.count || query->exclude_symbols.count))
		return op_fail(err, "-a, -g, -w, -i and -e are about functions; add -l");
	if (view->global_percent && view->symbols && !view->details && !view->call_graph)
		return op_fail(err, "--global-percent is for nested rows: the summary, -d and -c");
	return 0;
}

static int do_without_binaries(struct op_report_request *request,
			       const struct op_profile_source *source, struct op_error *err)
{
	struct op_view_options *view = &request->view;
	bool needs_binaries = view->details || view->show_lines || view->show_address;

	for (size_t i = 0; i < view->ordering.first_count; i++)
		needs_binaries |= view->ordering.first[i] == OP_SORT_LINE ||
				  view->ordering.first[i] == OP_SORT_ADDRESS;
	if (needs_binaries)
		return op_fail(err,
			       "addresses and lines (-d, -g, -w, --sort=vma or debug) need the "
			       "binaries, and %s has only names; report on one of its hosts",
			       source->name);
	if ((request->format->traits & OP_SHOWS_LINES) && !view->no_source)
		op_log("this has no source lines or code: those need the binaries, and %s has "
		       "only names",
		       source->name);
	view->no_source |= (request->format->traits & OP_SHOWS_CODE) != 0;
	return 0;
}

int op_report_prepare(struct op_report_request *request, bool is_comparison, struct op_error *err)
{
	struct op_view_options *view = &request->view;
	struct op_query *query = &request->query;
	const struct op_profile_source *source = op_profile_source_for(query);

	request->format = request->format ?: op_format_of_file(request->output_path);
	if (check_format(request, is_comparison, err) < 0 ||
	    (source->has_only_names && do_without_binaries(request, source, err) < 0))
		return -1;

	unsigned traits = request->format->traits;
	bool shows_inlined = view->inclusive || (traits & OP_SHOWS_STACKS);
	bool shows_code = (traits & OP_SHOWS_CODE) && !view->no_source;

	if (request->no_inline && !shows_inlined)
		op_log("--no-inline has no effect: this view shows no inlined functions");
	if (view->no_source && !(traits & OP_SHOWS_CODE))
		op_log("--no-source has no effect: only the html format holds code");
	query->allows_comparison = true;
	query->column_rule = view->stats ? OP_NO_COLUMNS : request->format->columns;
	query->follows_calls = view->call_graph || shows_inlined;
	query->wants_stacks = query->follows_calls || view->stats;
	query->wants_inlined = shows_inlined && !request->no_inline;
	query->wants_timeline = traits & OP_SHOWS_CODE;
	query->wants_code = shows_code || (view->details && request->format->print == op_view_xml);
	query->wants_lines = view->show_lines;
	for (size_t i = 0; i < view->ordering.first_count; i++)
		query->wants_lines |= view->ordering.first[i] == OP_SORT_LINE;
	if (!query->wants_lines && (traits & OP_SHOWS_LINES) && !view->no_source) {
		query->wants_lines = true;
		query->can_do_without_lines = true;
	}
	if (traits & OP_GOES_BY_COMM)
		query->grouped_by = query->grouped_by ?: OP_GROUPED_BY_COMM;
	view->symbols |= query->follows_calls || view->details || is_comparison ||
			 request->format != op_text_format;
	view->show_address |= view->details;
	view->query = query;
	return check_view(view, query, is_comparison, err);
}
