/* One run of opreport: it loads a profile and writes a view of it. */
#ifndef PP_REPORT_REPORT_H
#define PP_REPORT_REPORT_H

#include "pp/report/request.h"

/*
 * The request must have been prepared. Warnings go to stderr. The output file is not touched unless
 * there is a report to put in it.
 */
int op_report(const struct op_report_request *request, struct op_error *err);

#endif
