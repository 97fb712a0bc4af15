#include "pp/report/views.h"

#include <strings.h>

static void print_text(const struct op_profile *profile, const struct op_view_options *options,
		       FILE *out)
{
	if (options->stats)
		op_view_stats(profile, options, out);
	else if (options->inclusive)
		op_view_inclusive(profile, options, out);
	else if (options->call_graph)
		op_view_call_graph(profile, options, out);
	else if (options->symbols)
		op_view_symbols(profile, options, out);
	else
		op_view_summary(profile, options, out);
}

enum {
	TABLE = OP_TAKES_DETAILS | OP_TAKES_INCLUSIVE | OP_TAKES_COMPARISON | OP_TAKES_ORDER,
	EXPORT = OP_SHOWS_STACKS | OP_SHOWS_LINES,
};

static const struct op_format formats[] = {
	{ "text", { NULL }, print_text, NULL, OP_COLUMNS_BY_ANY_ONE, TABLE | OP_TAKES_CALL_GRAPH },
	{ "json",
	  { ".json" },
	  op_view_json,
	  NULL,
	  OP_COLUMNS_BY_ANY_ONE,
	  TABLE | OP_TAKES_CALL_GRAPH },
	{ "csv", { ".csv" }, op_view_csv, NULL, OP_COLUMNS_BY_ANY_ONE, TABLE },
	{ "xml",
	  { ".xml" },
	  op_view_xml,
	  op_check_xml,
	  OP_COLUMNS_BY_EVENT_AND_CPU,
	  OP_TAKES_DETAILS | OP_TAKES_CALL_GRAPH | OP_TAKES_ORDER },
	{ "folded",
	  { ".folded" },
	  op_view_folded,
	  op_check_folded,
	  OP_COLUMNS_BY_EVENT,
	  OP_SHOWS_STACKS | OP_GOES_BY_COMM },
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  op_view_pprof,
	  NULL,
	  OP_COLUMNS_BY_EVENT,
	  EXPORT | OP_IS_BINARY },
	{ "callgrind", { ".callgrind" }, op_view_callgrind, NULL, OP_COLUMNS_BY_EVENT, EXPORT },
	{ "html",
	  { ".html", ".htm" },
	  op_view_html,
	  NULL,
	  OP_COLUMNS_BY_EVENT,
	  EXPORT | OP_SHOWS_CODE | OP_TAKES_COMPARISON },
};

const struct op_format *const op_text_format = &formats[0];

const struct op_format *op_format_named(const char *name, struct op_error *err)
{
	const char *names[OP_COUNT_OF(formats) + 1] = { NULL };

	for (size_t i = 0; i < OP_COUNT_OF(formats); i++)
		names[i] = formats[i].name;

	int choice = op_parse_choice(name, names, err);

	return choice < 0 ? NULL : &formats[choice];
}

static bool ends_in_any_case(const char *path, const char *suffix)
{
	return suffix && strlen(path) >= strlen(suffix) &&
	       strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

const struct op_format *op_format_of_file(const char *path)
{
	for (size_t i = 0; path && i < OP_COUNT_OF(formats); i++) {
		for (size_t j = 0; j < OP_COUNT_OF(formats[i].suffixes); j++) {
			if (ends_in_any_case(path, formats[i].suffixes[j]))
				return &formats[i];
		}
	}
	return op_text_format;
}
