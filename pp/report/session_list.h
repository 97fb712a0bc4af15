/* opreport --sessions. */
#ifndef PP_REPORT_SESSION_LIST_H
#define PP_REPORT_SESSION_LIST_H

#include "pp/query/query.h"

/* A line for each session in the query's directory. One that cannot be read is a warning. */
int op_print_session_list(const struct op_query *query, bool has_heading, FILE *out,
			  struct op_error *err);

#endif
