/* opreport: show a profile. */
#include "libutil/io_fault.h"
#include "pp/report/report.h"
#include "pp/report/session_list.h"
#include "pp/report/views.h"

enum {
	SYMBOLS = OP_OPTION_AFTER_QUERY,
	DETAILS,
	STATS,
	WAKERS,
	BRANCHES,
	CALL_GRAPH,
	INCLUSIVE,
	NO_INLINE,
	NO_FOLD,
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
	XML,
	NO_SOURCE,
	SESSIONS,
	GLOBAL_PERCENT,
	FLEET,
	SUMMARY,
	BRIEF,
	COMPARE,
	PER,
	FAIL_ABOVE,
};

enum { LARGEST_LIMIT = 10000 };

struct command {
	struct op_report_request request;
	bool lists_sessions;
	bool has_report_options;
};

static const struct poptOption view_options[] = {
	OP_LATER_FLAG("summary", SUMMARY,
		      "on one screen: where the time went, and what to try next"),
	OP_LATER_FLAG("brief", BRIEF,
		      "only the time and the top functions of that, as operf shows them"),
	OP_FLAG("symbols", 'l', SYMBOLS, "by function, instead of by application and image"),
	OP_FLAG("details", 'd', DETAILS, "by address within each function"),
	OP_FLAG("stats", 0, STATS, "what was recorded, and what became of every sample"),
	OP_FLAG("callgraph", 'c', CALL_GRAPH, "each function between its callers and callees"),
	OP_FLAG("inclusive", 0, INCLUSIVE, "each function with all that it calls"),
	OP_LATER_FLAG("wakers", WAKERS, "the longest waits, and the stacks that ended them"),
	OP_LATER_FLAG("branches", BRANCHES, "the branches that were taken and mispredicted most"),
	OP_FLAG("sessions", 0, SESSIONS, "list the sessions instead"),
	OP_VALUE("fleet", 0, FLEET, "URL", "report on what opfleet has sent to this server"),
	POPT_TABLEEND
};

static const struct poptOption comparison_options[] = {
	OP_LATER_VALUE("compare", COMPARE, "share|time",
		       "what to compare; tables go by share unless told, and stacks and the page "
		       "by time"),
	OP_LATER_VALUE("per", PER, "run|time",
		       "compare the mean of a run, as for commands, or equal lengths of time, as "
		       "for the daemon"),
	OP_LATER_VALUE("fail-above", FAIL_ABOVE, "PERCENT",
		       "exit with 3 if the total, or a function with 5% of it, is slower by more "
		       "than this and than noise"),
	POPT_TABLEEND
};

static const struct poptOption output_options[] = {
	OP_VALUE("output-file", 'o', OUTPUT_FILE, "FILE",
		 "write there instead of to stdout; a suffix such as .html, .json or .pb.gz "
		 "implies its format"),
	OP_VALUE("format", 0, FORMAT, "NAME",
		 "text, html, json, csv, xml, folded, pprof, callgrind, firefox, speedscope, "
		 "llvm-sample or bolt"),
	OP_FLAG("xml", 'X', XML, "the same as --format=xml"),
	OP_FLAG("no-inline", 0, NO_INLINE, "leave inlined functions out of stacks and --inclusive"),
	OP_FLAG("no-source", 0, NO_SOURCE, "leave source and assembly out of the HTML"),
	OP_GROUP(NULL, op_frames_option),
	POPT_TABLEEND
};

static const struct poptOption layout_options[] = {
	OP_FLAG("accumulated", 'a', ACCUMULATED, "add running totals"),
	OP_FLAG("show-address", 'w', SHOW_ADDRESS, "add each function's address"),
	OP_FLAG("debug-info", 'g', DEBUG_INFO, "add source files and lines"),
	OP_FLAG("global-percent", '%', GLOBAL_PERCENT, "give nested rows as shares of all samples"),
	OP_FLAG("long-filenames", 'f', LONG_FILENAMES, "show whole paths"),
	OP_VALUE("threshold", 't', THRESHOLD, "PERCENT",
		 "hide the rows below this in every column"),
	OP_VALUE("sort", 's', SORT, "KEYS",
		 "sample (the default), image, app-name, symbol, debug, vma"),
	OP_FLAG("reverse-sort", 'r', REVERSE_SORT, "turn the order round"),
	OP_FLAG("no-header", 'n', NO_HEADER, "print only the rows"),
	OP_LATER_FLAG("no-fold", NO_FOLD,
		      "list the small unnamed functions that -l and --inclusive fold into one row, "
		      "IMAGE+0x*, and the small changes that --compare=time hides"),
	POPT_TABLEEND
};

static const struct poptOption all_options[] = { OP_GROUP("Views", view_options),
						 OP_GROUP("Comparisons", comparison_options),
						 OP_GROUP("Output", output_options),
						 OP_GROUP("Layout", layout_options),
						 OP_GROUP("Selection", op_selection_options),
						 OP_GROUP("Other", op_location_options),
						 POPT_TABLEEND };

static bool *flag_for(struct op_report_request *request, int id)
{
	switch (id) {
	case SYMBOLS:
		return &request->options.symbols;
	case SUMMARY:
		return &request->options.summary;
	case BRIEF:
		return &request->options.is_brief;
	case DETAILS:
		return &request->options.details;
	case STATS:
		return &request->options.stats;
	case WAKERS:
		return &request->options.wakers;
	case BRANCHES:
		return &request->options.branches;
	case CALL_GRAPH:
		return &request->options.call_graph;
	case INCLUSIVE:
		return &request->options.inclusive;
	case NO_INLINE:
		return &request->no_inline;
	case NO_FOLD:
		return &request->no_fold;
	case ACCUMULATED:
		return &request->options.accumulated;
	case SHOW_ADDRESS:
		return &request->options.show_address;
	case DEBUG_INFO:
		return &request->options.show_lines;
	case LONG_FILENAMES:
		return &request->options.ordering.whole_paths;
	case REVERSE_SORT:
		return &request->options.ordering.reverse;
	case NO_SOURCE:
		return &request->options.no_source;
	case GLOBAL_PERCENT:
		return &request->options.global_percent;
	case NO_HEADER:
		return &request->options.no_header;
	default:
		return NULL;
	}
}

static int set_comparison(struct op_report_request *request, const char *value,
			  struct op_error *err)
{
	static const char *const words[] = { "share", "time", NULL };
	int choice = op_parse_choice(value, words, err);

	if (choice < 0)
		return -1;
	request->options.compare = (enum op_comparison)choice;
	request->is_compare_given = true;
	return 0;
}

static int set_basis(struct op_query *query, const char *value, struct op_error *err)
{
	static const char *const words[] = { "run", "time", NULL };
	int choice = op_parse_choice(value, words, err);

	if (choice < 0)
		return -1;
	query->basis = (enum op_basis)(OP_PER_RUN + choice);
	return 0;
}

static int handle_option(void *state, int id, const char *value, struct op_error *err)
{
	struct command *command = state;
	struct op_report_request *request = &command->request;
	bool *flag = id == SESSIONS ? &command->lists_sessions : flag_for(request, id);

	command->has_report_options |=
		id >= OP_OPTION_AFTER_QUERY && id != SESSIONS && id != NO_HEADER;
	if (flag) {
		*flag = true;
		return 0;
	}
	switch (id) {
	case THRESHOLD:
		request->options.is_threshold_given = true;
		return op_parse_percent(value, &request->options.threshold, err);
	case COMPARE:
		return set_comparison(request, value, err);
	case PER:
		return set_basis(&request->query, value, err);
	case FAIL_ABOVE:
		request->has_limit = true;
		return op_parse_percent_up_to(value, LARGEST_LIMIT, &request->limit, err);
	case SORT:
		return op_ordering_add(&request->options.ordering, value, err);
	case OUTPUT_FILE:
		op_replace_string(&request->output_path, value);
		return 0;
	case FLEET:
		op_replace_string(&request->query.fleet_url, value);
		return 0;
	case FORMAT:
	case XML:
		request->format = op_format_named(value ?: "xml", err);
		return request->format ? 0 : -1;
	default:
		return op_query_option(&request->query, id, value, err);
	}
}

static const struct op_command opreport = {
	.usage = "[OPTIONS] [SPECIFICATION...]",
	.summary = "Show where the samples of a recording fell.",
	.options = all_options,
	.epilogue =
		"A specification chooses samples. Lists take commas, and all tags must hold:\n"
		"  session:NAMES  session-exclude:NAMES   default: current\n"
		"  archive:DIR                            what oparchive made\n"
		"  image:GLOBS                            by application\n"
		"  lib-image:GLOBS                        by the binary that holds the code\n"
		"  GLOBS  image-exclude:GLOBS             by either\n"
		"  comm:GLOBS  cgroup:GLOBS               by command name; by cgroup\n"
		"  thread:GLOBS                           by the thread's name\n"
		"  state:running,runnable,waiting         with wall time\n"
		"  reason:NAMES                           of a wait: lock, gil, disk, network,\n"
		"                                         pipe, poll, sleep, child, fault,\n"
		"                                         stopped, other or unknown\n"
		"  since:WHEN  until:WHEN                 10m (ago), 02:00, \"2031-05-17 02:00\"\n"
		"  mark:TEXT                              what followed operf --mark=TEXT\n"
		"  host:GLOBS  label:KEY=VALUE            mostly for a fleet\n"
		"  event:NAMES  count:N  unit-mask:N\n"
		"  cpu:N  tid:N  tgid:N                   if they were kept apart\n"
		"  COMMON { OLD } { NEW }                 compare two profiles\n"
		"\n"
		"A function without a name is shown as IMAGE+0xSTART. If much of a report is in\n"
		"such code, a line on stderr says where to get its debug file.\n"
		"\n"
		"Examples:\n"
		"  opreport --summary\n"
		"  opreport -l -t 1 ./program\n"
		"  opreport --inclusive -t 5\n"
		"  opreport --inclusive -D brief\n"
		"  opreport -l --frames=script\n"
		"  opreport --by=process state:running\n"
		"  opreport --wakers reason:lock\n"
		"  opreport -d -i parse_line session:previous\n"
		"  opreport -l since:02:00 until:02:15\n"
		"  opreport -o profile.html\n"
		"  opreport --compare=time { session:previous } { session:current }\n"
		"  opreport -l --fleet=http://db1:8123 since:1h label:release=4.2\n"
		"  opreport -l lib-image:vmlinux --merge=all\n",
	.handle = handle_option,
};

static int list_sessions(struct command *command, const struct op_words *words,
			 struct op_error *err)
{
	struct op_report_request *request = &command->request;

	if (command->has_report_options)
		return op_fail(err,
			       "--sessions is a view of its own, and takes no options for reports");
	if (op_query_finish(&request->query, words, err) < 0 ||
	    op_print_session_list(&request->query, !request->options.no_header, stdout, err) < 0)
		return -1;
	return op_finish_output(stdout, err);
}

static int report(struct op_report_request *request, const struct op_words *words,
		  struct op_error *err)
{
	if (op_report_prepare(request, op_spec_is_comparison(words), err) < 0 ||
	    op_query_finish(&request->query, words, err) < 0)
		return -1;
	return op_report(request, err);
}

int main(int argc, char **argv)
{
	op_watch_io_faults();
	op_return_large_blocks();

	struct command command = { 0 };
	auto_words struct op_words words = { 0 };
	struct op_error err;
	int result = op_command_parse(&opreport, argc, argv, &command, &words, &err);
	auto_free char *command_line = op_typed_command(argc, argv);
	auto_free char *specification = op_words_join(&words, " ");

	command.request.options.command_line = command_line;
	command.request.options.specification = specification;
	if (result == OP_PARSE_RUN)
		result = command.lists_sessions ? list_sessions(&command, &words, &err) :
						  report(&command.request, &words, &err);
	if (result < 0)
		op_log_failure(&err);
	op_query_deinit(&command.request.query);
	free(command.request.output_path);
	if (result == OP_REPORT_FOUND_REGRESSION)
		return result;
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
