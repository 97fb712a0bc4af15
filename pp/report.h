/* One run of opreport: from a query to its output. */
#ifndef PP_REPORT_H
#define PP_REPORT_H

#include "pp/view/view.h"

struct op_report_request {
	struct op_query query;
	struct op_view_options view;
	bool symbols;
	bool stats;
	bool call_graph;
	bool inclusive;
	bool folded;
	bool no_inline;
	char *output_path; /* or NULL for stdout */
};

/* Warnings go to stderr. The output file is not touched unless there is a report to put in it. */
int op_report(const struct op_report_request *request, struct op_error *err);

#endif
