#include "pp/report/request.h"

#include "libutil/log.h"
#include "pp/load/sources.h"
#include "pp/report/views.h"

static int check_format(const struct op_report_request *request, bool is_comparison,
			struct op_error *err)
{
	const struct op_view_options *options = &request->options;
	const struct op_view *view = request->view;
	bool is_text = view->traits & OP_IS_TEXT;
	const struct {
		const char *option;
		bool is_given;
		bool is_taken;
	} uses[] = {
		{ "--details", options->details, view->traits & OP_TAKES_DETAILS },
		{ "--callgraph", options->call_graph, view->traits & OP_TAKES_CALL_GRAPH },
		{ "--inclusive", options->inclusive, view->traits & OP_TAKES_INCLUSIVE },
		{ "--sort or --reverse-sort",
		  options->ordering.first_count || options->ordering.reverse,
		  view->traits & OP_TAKES_ORDER },
		{ "--debug-info or --show-address", options->show_lines || options->show_address,
		  view->traits & (OP_TAKES_DETAILS | OP_SHOWS_LINES) },
		{ "comparison", is_comparison, view->traits & OP_TAKES_COMPARISON },
		{ "--stats", options->stats, is_text },
		{ "--summary", options->summary, is_text },
		{ "--wakers", options->wakers, is_text },
		{ "--branches", options->branches, is_text },
		{ "--accumulated", options->accumulated, is_text },
		{ "--global-percent", options->global_percent,
		  is_text && (view->traits & OP_TAKES_DETAILS) },
	};

	if (options->summary && is_comparison)
		return op_fail(
			err,
			"--summary is of one profile; for two, give --compare=time in its place");
	for (size_t i = 0; i < OP_COUNT_OF(uses); i++) {
		if (!uses[i].is_given || uses[i].is_taken)
			continue;
		if (is_text)
			return op_fail(err, "this view takes no %s; leave it out", uses[i].option);
		return op_fail(err,
			       "the %s format takes no %s; leave it out, or give --format=text",
			       view->format, uses[i].option);
	}
	if ((view->traits & OP_IS_BINARY) && !request->output_path && isatty(STDOUT_FILENO))
		return op_fail(err, "the %s format is not for a terminal; add -o profile%s",
			       view->format, view->suffixes[0]);
	return 0;
}

static int check_combination(const struct op_view_options *options, const struct op_query *query,
			     bool is_comparison, struct op_error *err)
{
	if (options->call_graph + options->inclusive + options->details + options->stats > 1)
		return op_fail(err, "give only one of -c, -d, --inclusive and --stats");
	if (is_comparison && (options->details || options->stats))
		return op_fail(err, "a comparison goes by function; leave out -d and --stats");
	if (options->compare == OP_COMPARE_TIMES &&
	    (options->accumulated || options->global_percent))
		return op_fail(err, "-a and --global-percent are about shares, and not times");
	if (options->summary &&
	    (options->symbols || options->stats || options->wakers || options->threshold > 0 ||
	     options->no_header || options->ordering.whole_paths || options->show_lines ||
	     options->show_address || options->accumulated || query->is_grouping_given ||
	     query->include_symbols.count || query->exclude_symbols.count))
		return op_fail(err, "--summary is a view of its own; choose its samples with a "
				    "specification, and leave out the options for tables");
	if (options->wakers && (options->symbols || options->stats || query->is_grouping_given))
		return op_fail(err, "--wakers is a view of its own, and goes by thread");
	if (options->branches && (options->summary || options->stats || options->wakers ||
				  options->accumulated || query->is_grouping_given))
		return op_fail(err, "--branches is a view of its own, and goes by address");
	if (query->are_frames_given && query->wants_branches)
		return op_fail(err, "this view is of machine code; leave out --frames");
	if (query->follows_calls && options->accumulated)
		return op_fail(err, "running totals (-a) make no sense where a sample counts for "
				    "many functions");
	if (options->stats &&
	    (options->symbols || options->threshold > 0 || options->no_header ||
	     options->global_percent || options->ordering.first_count || options->ordering.reverse))
		return op_fail(err,
			       "--stats is a view of its own, and takes no options for tables");
	if (!options->symbols &&
	    (options->accumulated || options->show_address || options->show_lines ||
	     query->include_symbols.count || query->exclude_symbols.count))
		return op_fail(err, "-a, -g, -w, -i and -e are about functions; add -l");
	if (options->global_percent && options->symbols && !options->details &&
	    !options->call_graph)
		return op_fail(err,
			       "--global-percent is for nested rows: the default view, -d and -c");
	return 0;
}

static bool sorts_by(const struct op_view_options *options, enum op_sort_key key)
{
	for (size_t i = 0; i < options->ordering.first_count; i++) {
		if (options->ordering.first[i] == key)
			return true;
	}
	return false;
}

static int do_without_binaries(struct op_report_request *request,
			       const struct op_profile_source *source, struct op_error *err)
{
	struct op_view_options *options = &request->options;

	if (request->view->traits & OP_SHOWS_BRANCHES)
		return op_fail(err,
			       "this view needs addresses, and %s has only names; report on one "
			       "of its hosts",
			       source->name);
	if (options->details || options->show_lines || options->show_address ||
	    sorts_by(options, OP_SORT_LINE) || sorts_by(options, OP_SORT_ADDRESS))
		return op_fail(err,
			       "addresses and lines (-d, -g, -w, --sort=vma or debug) need the "
			       "binaries, and %s has only names; report on one of its hosts",
			       source->name);
	if ((request->view->traits & OP_SHOWS_LINES) && !options->no_source)
		op_log("this has no source lines or code: those need the binaries, and %s has "
		       "only names",
		       source->name);
	options->no_source |= (request->view->traits & OP_SHOWS_CODE) != 0;
	return 0;
}

/* Only the plain list folds. With these options, a reader or a script wants particular rows. */
static bool folds_unnamed(const struct op_report_request *request, bool is_comparison)
{
	const struct op_view_options *options = &request->options;
	bool chooses_rows = options->threshold > 0 || request->query.include_symbols.count;
	bool goes_by_place = options->show_address || options->show_lines ||
			     sorts_by(options, OP_SORT_ADDRESS) || sorts_by(options, OP_SORT_LINE);

	return request->view == &op_symbols_view && !request->no_fold && !options->no_header &&
	       !is_comparison && !chooses_rows && !goes_by_place;
}

/* Tables compare shares by default, as OProfile's do. Whole stacks compare times if they can. */
static int choose_comparison(struct op_report_request *request, bool is_comparison,
			     struct op_error *err)
{
	struct op_view_options *options = &request->options;
	bool needs_times = request->has_limit || request->query.basis;

	if (!is_comparison && (request->is_compare_given || needs_times))
		return op_fail(err, "--compare, --per and --fail-above need two profiles, such as "
				    "{ session:previous } { session:current }");
	if (!is_comparison)
		return 0;
	if (needs_times && request->is_compare_given && options->compare == OP_COMPARE_SHARES)
		return op_fail(err, "--per and --fail-above go by time; leave out --compare=share");
	request->is_compare_given |= needs_times;
	if (needs_times ||
	    (!request->is_compare_given && (request->view->traits & OP_SHOWS_STACKS)))
		options->compare = OP_COMPARE_TIMES;
	options->ordering.by_change = options->compare == OP_COMPARE_TIMES;
	options->hides_small_noise = options->compare == OP_COMPARE_TIMES && !request->no_fold &&
				     !options->no_header && !options->is_threshold_given &&
				     !request->query.include_symbols.count;
	return 0;
}

static void complete_summary_query(struct op_query *query)
{
	if (query->frames == OP_FRAMES_SCRIPT) {
		op_log("--frames=script has no effect: the summary goes by a script's functions "
		       "anyway");
		query->frames = OP_FRAMES_MIXED;
	}
	query->prefers_scripts = true;
	if (!query->is_name_style_given)
		query->name_style = OP_NAMES_BRIEF;
}

/* Tells the query what the view needs to have loaded. */
static void complete_query(struct op_report_request *request)
{
	const struct op_view_options *options = &request->options;
	struct op_query *query = &request->query;
	unsigned traits = request->view->traits;
	bool shows_inlined = options->inclusive || (traits & OP_SHOWS_STACKS);

	if (request->no_inline && !shows_inlined)
		op_log("--no-inline has no effect: this view shows no inlined functions");
	if (options->no_source && !(traits & OP_SHOWS_CODE))
		op_log("--no-source has no effect: only the html format holds code");
	query->allows_comparison = true;
	query->wants_runs = options->compare == OP_COMPARE_TIMES;
	query->column_rule = query->wants_runs ? OP_COLUMNS_BY_EVENT : request->view->columns;
	query->follows_calls = options->call_graph || shows_inlined;
	query->wants_stacks = query->follows_calls || options->stats;
	if (!query->are_frames_given && (query->follows_calls || (traits & OP_SHOWS_WAKERS)))
		query->frames = OP_FRAMES_MIXED;
	query->wants_inlined = shows_inlined && !request->no_inline;
	query->wants_threads |= (traits & OP_SHOWS_THREADS) != 0;
	query->wants_wakers = (traits & OP_SHOWS_WAKERS) && (options->wakers || !query->fleet_url);
	query->wants_branches = traits & OP_SHOWS_BRANCHES;
	if (options->summary)
		complete_summary_query(query);
	query->folds_idle_threads = traits & OP_FOLDS_IDLE_THREADS;
	query->wants_timeline = traits & OP_SHOWS_TIMELINE;
	query->wants_code = ((traits & OP_SHOWS_CODE) && !options->no_source) ||
			    ((traits & OP_SHOWS_BYTES_IN_DETAILS) && options->details);
	query->wants_lines = options->show_lines || sorts_by(options, OP_SORT_LINE);
	if (!query->wants_lines && (traits & OP_SHOWS_LINES) && !options->no_source) {
		query->wants_lines = true;
		query->can_do_without_lines = true;
	}
	if ((traits & OP_GOES_BY_COMM) && query->grouped_by == OP_GROUPED_BY_APPLICATION) {
		if (query->is_grouping_given)
			op_log("--by=application has no effect: this view goes by command name");
		query->grouped_by = OP_GROUPED_BY_COMM;
	}
}

int op_report_prepare(struct op_report_request *request, bool is_comparison, struct op_error *err)
{
	struct op_view_options *options = &request->options;
	const struct op_profile_source *source = op_profile_source_for(&request->query);

	options->query = &request->query;
	options->summary |= options->is_brief;
	options->symbols |=
		options->call_graph || options->inclusive || options->details || is_comparison;
	request->view =
		op_choose_view(request->format ?: op_format_of_file(request->output_path), options);
	if (check_format(request, is_comparison, err) < 0 ||
	    choose_comparison(request, is_comparison, err) < 0 ||
	    (source->has_only_names && do_without_binaries(request, source, err) < 0))
		return -1;
	complete_query(request);

	/* Only the text format has views that do not list functions. */
	options->symbols |= !(request->view->traits & OP_IS_TEXT) || options->branches;
	options->show_address |= options->details;
	request->folds_unnamed = folds_unnamed(request, is_comparison);
	return check_combination(options, &request->query, is_comparison, err);
}
