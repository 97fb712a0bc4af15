/* What opreport's command line asks for, and which of its options go together. */
#ifndef PP_REPORT_REQUEST_H
#define PP_REPORT_REQUEST_H

#include "pp/view/view.h"

struct op_report_request {
	struct op_query query;
	struct op_view_options options;
	const char *format; /* from op_format_named; if NULL, the output's suffix decides */
	bool no_inline;
	bool no_fold;
	char *output_path; /* NULL for stdout */
	bool is_compare_given;
	bool has_limit;
	double limit; /* of --fail-above */

	/* op_report_prepare sets these. */
	const struct op_view *view;
	bool folds_unnamed;
};

/* Chooses the view, refuses options that do not suit it, and tells the query what to load. */
int op_report_prepare(struct op_report_request *request, bool is_comparison, struct op_error *err);

#endif
