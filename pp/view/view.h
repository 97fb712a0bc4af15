/* The outputs of opreport. Each is a function over a profile, and a row of the table in formats.c.
 */
#ifndef PP_VIEW_VIEW_H
#define PP_VIEW_VIEW_H

#include "pp/analysis/rows.h"

struct op_view_options {
	struct op_ordering ordering;
	double threshold; /* percent */
	bool symbols;
	bool details;
	bool call_graph;
	bool inclusive;
	bool stats;
	bool accumulated;
	bool show_address;
	bool show_lines;
	bool global_percent;
	bool no_header;
	bool no_source;

	/* For the views that say how they were made, or that read code. */
	const struct op_query *query;
	const char *command_line;
	const char *specification;
};

typedef void op_view(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out);

/* Whether a view can be made of this profile. */
typedef int op_view_check(const struct op_profile *profile, const struct op_view_options *options,
			  struct op_error *err);

op_view op_view_summary;
op_view op_view_symbols;
op_view op_view_call_graph;
op_view op_view_inclusive;

/* This one needs no columns, and no samples. */
op_view op_view_stats;

op_view op_view_xml;
op_view_check op_check_xml;
op_view op_view_json;
op_view op_view_csv;

/* This one needs the command name in place of the application. */
op_view op_view_folded;
op_view_check op_check_folded;
op_view op_view_pprof;
op_view op_view_callgrind;
op_view op_view_html;

#endif
