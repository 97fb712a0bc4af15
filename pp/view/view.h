/* The outputs of opreport. Each is a function over a profile that has its columns. */
#ifndef PP_VIEW_VIEW_H
#define PP_VIEW_VIEW_H

#include "pp/rows.h"

struct op_view_options {
	struct op_ordering ordering;
	double threshold; /* percent */
	bool details;
	bool accumulated;
	bool show_address;
	bool show_lines;
	bool no_header;
};

typedef void op_view(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out);

op_view op_view_summary;
op_view op_view_symbols;

/*
 * These need stacks. The last needs the command name in place of the application, and one column.
 */
op_view op_view_call_graph;
op_view op_view_inclusive;
op_view op_view_folded;

/* This one needs no columns, and no samples. */
op_view op_view_stats;

#endif
