#include "pp/view/formats.h"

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
	{ "text", NULL, print_text, NULL, OP_COLUMNS_BY_ANY_ONE, TABLE | OP_TAKES_CALL_GRAPH },
	{ "json", NULL, op_view_json, NULL, OP_COLUMNS_BY_ANY_ONE, TABLE | OP_TAKES_CALL_GRAPH },
	{ "csv", NULL, op_view_csv, NULL, OP_COLUMNS_BY_ANY_ONE, TABLE },
	{ "xml", NULL, op_view_xml, op_check_xml, OP_COLUMNS_BY_EVENT_AND_CPU,
	  OP_TAKES_DETAILS | OP_TAKES_CALL_GRAPH | OP_TAKES_ORDER },
	{ "folded", NULL, op_view_folded, op_check_folded, OP_COLUMNS_BY_EVENT,
	  OP_SHOWS_STACKS | OP_GOES_BY_COMM },
	{ "pprof", ".pb.gz", op_view_pprof, NULL, OP_COLUMNS_BY_EVENT, EXPORT | OP_IS_BINARY },
	{ "callgrind", NULL, op_view_callgrind, NULL, OP_COLUMNS_BY_EVENT, EXPORT },
	{ "html", ".html", op_view_html, NULL, OP_COLUMNS_BY_EVENT,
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

const struct op_format *op_format_of_file(const char *path)
{
	for (size_t i = 0; path && i < OP_COUNT_OF(formats); i++) {
		size_t length = formats[i].suffix ? strlen(formats[i].suffix) : SIZE_MAX;

		if (strlen(path) >= length &&
		    strcasecmp(path + strlen(path) - length, formats[i].suffix) == 0)
			return &formats[i];
	}
	return op_text_format;
}
