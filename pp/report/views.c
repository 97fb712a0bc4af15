#include "pp/report/views.h"

#include <strings.h>

#define DEFAULT_FORMAT "text"

/* The views of a format stand together. They are tried in order, so its default view is last. */
const struct op_view *const op_views[] = {
	/* text */
	&op_summary_view,
	&op_stats_view,
	&op_wakers_view,
	&op_branches_view,
	&op_call_graph_view,
	&op_symbols_view,
	&op_threads_view,
	&op_processes_view,
	&op_applications_view,
	/* data */
	&op_json_view,
	&op_csv_view,
	&op_xml_view,
	/* stacks */
	&op_folded_view,
	&op_pprof_view,
	&op_callgrind_view,
	&op_firefox_view,
	&op_speedscope_view,
	/* optimizers */
	&op_llvm_sample_view,
	&op_bolt_view,
	/* page */
	&op_html_view,
	NULL,
};

const char *op_format_named(const char *name, struct op_error *err)
{
	const char *formats[OP_COUNT_OF(op_views)] = { NULL };
	size_t count = 0;

	/* Each format has exactly one default view. */
	for (const struct op_view *const *view = op_views; *view; view++) {
		if (!(*view)->is_chosen_by)
			formats[count++] = (*view)->format;
	}

	int choice = op_parse_choice(name, formats, err);

	return choice < 0 ? NULL : formats[choice];
}

static bool ends_in_any_case(const char *path, const char *suffix)
{
	return suffix && strlen(path) >= strlen(suffix) &&
	       strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

const char *op_format_of_file(const char *path)
{
	for (const struct op_view *const *view = op_views; path && *view; view++) {
		for (size_t i = 0; i < OP_COUNT_OF((*view)->suffixes); i++) {
			if (ends_in_any_case(path, (*view)->suffixes[i]))
				return (*view)->format;
		}
	}
	return DEFAULT_FORMAT;
}

static bool is_chosen(const struct op_view *view, const char *format,
		      const struct op_view_options *options)
{
	return strcmp(view->format, format) == 0 &&
	       (!view->is_chosen_by || view->is_chosen_by(options));
}

const struct op_view *op_choose_view(const char *format, const struct op_view_options *options)
{
	const struct op_view *const *view = op_views;

	while (*view && !is_chosen(*view, format, options))
		view++;
	return *view;
}
