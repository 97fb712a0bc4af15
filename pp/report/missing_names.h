/* Tells the user how to get the names of hot code that has none. */
#ifndef PP_REPORT_MISSING_NAMES_H
#define PP_REPORT_MISSING_NAMES_H

#include "pp/model/profile.h"

/* Logs a line for each of the few images with the most unnamed samples, if they have many. */
void op_remark_on_missing_names(const struct op_profile *profile, const struct op_query *query,
				bool is_thorough);

#endif
