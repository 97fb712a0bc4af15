/* One run of opreport: it loads a profile and writes a view of it. */
#ifndef PP_REPORT_REPORT_H
#define PP_REPORT_REPORT_H

#include "pp/report/request.h"

/* This is opreport's exit status too. */
enum { OP_REPORT_FOUND_REGRESSION = 3 };

/*
 * The request must have been prepared. Warnings go to stderr. The output file is not touched unless
 * there is a report to put in it. Returns 0, -1, or for --fail-above OP_REPORT_FOUND_REGRESSION.
 */
int op_report(struct op_report_request *request, struct op_error *err);

#endif
