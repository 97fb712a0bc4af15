/* One run of opreport: from a query to its output. */
#ifndef PP_REPORT_REPORT_H
#define PP_REPORT_REPORT_H

#include "pp/report/views.h"

struct op_report_request {
	struct op_query query;
	struct op_view_options view;
	const struct op_format *format; /* or NULL, to go by the output's name */
	bool no_inline;
	char *output_path; /* or NULL for stdout */
};

/* Refuses options that do not go together, and tells the query what the view needs. */
int op_report_prepare(struct op_report_request *request, bool is_comparison, struct op_error *err);

/* Warnings go to stderr. The output file is not touched unless there is a report to put in it. */
int op_report(const struct op_report_request *request, struct op_error *err);

#endif
