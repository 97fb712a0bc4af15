/* opreport: show a profile. */
#include "libutil/log.h"
#include "pp/report.h"

enum {
	SYMBOLS = OP_OPTION_AFTER_QUERY,
	DETAILS,
	STATS,
	CALL_GRAPH,
	INCLUSIVE,
	NO_INLINE,
	ACCUMULATED,
	SHOW_ADDRESS,
	DEBUG_INFO,
	LONG_FILENAMES,
	THRESHOLD,
	SORT,
	REVERSE_SORT,
	NO_HEADER,
	OUTPUT_FILE,
	FORMAT,
};

static const struct poptOption view_options[] = {
	OP_FLAG("symbols", 'l', SYMBOLS, "by function, instead of by application and image"),
	OP_FLAG("details", 'd', DETAILS, "by address within each function"),
	OP_FLAG("stats", 0, STATS, "what was recorded, and what became of every sample"),
	OP_FLAG("callgraph", 'c', CALL_GRAPH, "each function between its callers and callees"),
	OP_FLAG("inclusive", 0, INCLUSIVE, "each function with all that it calls"),
	OP_VALUE("format", 0, FORMAT, "text|folded",
		 "folded: one line for each stack, for flame graphs"),
	OP_FLAG("no-inline", 0, NO_INLINE, "in the last two, leave inlined functions out"),
	OP_FLAG("xml", 'X', OP_OPTION_UNAVAILABLE, NULL),
	OP_FLAG("no-source", 0, OP_OPTION_UNAVAILABLE, NULL),
	OP_FLAG("sessions", 0, OP_OPTION_UNAVAILABLE, NULL),
	OP_VALUE("fleet", 0, OP_OPTION_UNAVAILABLE, "URL", NULL),
	POPT_TABLEEND
};

static const struct poptOption layout_options[] = {
	OP_FLAG("accumulated", 'a', ACCUMULATED, "add running totals"),
	OP_FLAG("show-address", 'w', SHOW_ADDRESS, "add each function's address"),
	OP_FLAG("debug-info", 'g', DEBUG_INFO, "add source files and lines"),
	OP_FLAG("global-percent", '%', OP_OPTION_UNAVAILABLE, NULL),
	OP_FLAG("long-filenames", 'f', LONG_FILENAMES, "show whole paths"),
	OP_VALUE("threshold", 't', THRESHOLD, "PERCENT", "hide the rows below this"),
	OP_VALUE("sort", 's', SORT, "KEYS",
		 "sample (the default), image, app-name, symbol, debug, vma"),
	OP_FLAG("reverse-sort", 'r', REVERSE_SORT, "turn the order round"),
	OP_FLAG("no-header", 'n', NO_HEADER, "print only the rows"),
	OP_VALUE("output-file", 'o', OUTPUT_FILE, "FILE", "write there instead of to stdout"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Views", view_options),
						 OP_GROUP("Layout", layout_options),
						 OP_GROUP("Selection", op_selection_options),
						 OP_GROUP("Other", op_location_options),
						 POPT_TABLEEND };

static int parse_threshold(const char *text, double *threshold, struct op_error *err)
{
	char *end;

	*threshold = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) ||
	    !(*threshold >= 0 && *threshold <= 100))
		return op_fail(err, "\"%s\" is not a percentage from 0 to 100", text);
	return 0;
}

static bool *flag_for(struct op_report_request *request, int id)
{
	switch (id) {
	case SYMBOLS:
		return &request->symbols;
	case DETAILS:
		return &request->view.details;
	case STATS:
		return &request->stats;
	case CALL_GRAPH:
		return &request->call_graph;
	case INCLUSIVE:
		return &request->inclusive;
	case NO_INLINE:
		return &request->no_inline;
	case ACCUMULATED:
		return &request->view.accumulated;
	case SHOW_ADDRESS:
		return &request->view.show_address;
	case DEBUG_INFO:
		return &request->view.show_lines;
	case LONG_FILENAMES:
		return &request->view.ordering.whole_paths;
	case REVERSE_SORT:
		return &request->view.ordering.reverse;
	case NO_HEADER:
		return &request->view.no_header;
	default:
		return NULL;
	}
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct op_report_request *request = state;
	bool *flag = flag_for(request, id);

	if (flag) {
		*flag = true;
		return 0;
	}
	switch (id) {
	case THRESHOLD:
		return parse_threshold(value, &request->view.threshold, err);
	case SORT:
		return op_ordering_add(&request->view.ordering, value, err);
	case OUTPUT_FILE:
		if (op_has_suffix(value, ".html") || op_has_suffix(value, ".pb.gz"))
			return op_fail(
				err,
				"this name implies a format that is not available in this version");
		op_replace_string(&request->output_path, value);
		return 0;
	case FORMAT:
		request->folded = strcmp(value, "folded") == 0;
		if (!request->folded && strcmp(value, "text") != 0)
			return op_fail(err, "only text and folded are available in this version");
		return 0;
	default:
		return op_query_option(&request->query, id, value, err);
	}
}

static const struct op_command opreport = {
	.usage = "[OPTIONS] [SPECIFICATION...]",
	.summary = "Show where the samples of a recording fell.",
	.options = all_options,
	.epilogue = "A specification chooses samples. Lists take commas, and all tags must hold:\n"
		    "  session:NAMES  session-exclude:NAMES   default: current\n"
		    "  image:GLOBS                            by application\n"
		    "  lib-image:GLOBS                        by the binary that holds the code\n"
		    "  GLOBS  image-exclude:GLOBS             by either\n"
		    "  comm:GLOBS  cgroup:GLOBS               by command name; by cgroup\n"
		    "  event:NAMES  count:N  unit-mask:N\n"
		    "  cpu:N  tid:N  tgid:N                   if they were kept apart\n"
		    "\n"
		    "Examples:\n"
		    "  opreport\n"
		    "  opreport -l -t 1 ./program\n"
		    "  opreport --inclusive -t 5\n"
		    "  opreport -d -i parse_line session:previous\n"
		    "  opreport -l lib-image:vmlinux --merge=all\n",
	.handle = handle_option,
};

static int check_call_views(struct op_report_request *request, struct op_error *err)
{
	struct op_view_options *view = &request->view;
	struct op_query *query = &request->query;

	query->follows_calls = request->call_graph || request->inclusive || request->folded;
	query->wants_stacks = query->follows_calls || request->stats;
	query->wants_inlined = (request->inclusive || request->folded) && !request->no_inline;
	if (request->call_graph + request->inclusive + request->folded + view->details +
		    request->stats >
	    1)
		return op_fail(err,
			       "give only one of -c, -d, --inclusive, --format=folded and --stats");
	if (request->no_inline && !request->inclusive && !request->folded)
		op_log("--no-inline has no effect: this view shows no inlined functions");
	if (query->follows_calls && view->accumulated)
		return op_fail(err, "running totals (-a) make no sense where a sample counts for "
				    "many functions");
	if (request->folded && (view->show_address || view->show_lines ||
				view->ordering.first_count || view->ordering.reverse))
		return op_fail(err, "folded stacks take none of -g, -w, -s and -r");
	request->symbols |= query->follows_calls;
	if (request->folded) {
		view->no_header = true;
		query->merge |= OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID;
		query->grouped_by = query->grouped_by ?: OP_GROUPED_BY_COMM;
	}
	return 0;
}

static int check_request(struct op_report_request *request, struct op_error *err)
{
	struct op_view_options *view = &request->view;
	struct op_query *query = &request->query;

	if (check_call_views(request, err) < 0)
		return -1;
	request->symbols |= view->details;
	view->show_address |= view->details;
	query->wants_lines = view->show_lines;
	for (size_t i = 0; i < view->ordering.first_count; i++)
		query->wants_lines |= view->ordering.first[i] == OP_SORT_LINE;
	if (request->stats && (request->symbols || view->threshold > 0 || view->no_header ||
			       view->ordering.first_count || view->ordering.reverse))
		return op_fail(err,
			       "--stats is a view of its own, and takes no options for tables");
	if (!request->symbols && (view->accumulated || view->show_address || view->show_lines ||
				  query->include_symbols.count || query->exclude_symbols.count))
		return op_fail(err, "-a, -g, -w, -i and -e are about functions; add -l");
	return 0;
}

int main(int argc, char **argv)
{
	struct op_report_request request = { 0 };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opreport, argc, argv, &request, &words, &err);

	if (result == OP_PARSE_RUN &&
	    (check_request(&request, &err) < 0 ||
	     op_query_finish(&request.query, &words, &err) < 0 || op_report(&request, &err) < 0))
		result = -1;
	if (result < 0)
		op_log("%s", err.message);
	op_query_deinit(&request.query);
	free(request.output_path);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
