/* Loads the profile that a query asks for: reads, names and filters its samples. */
#ifndef PP_LOAD_LOAD_H
#define PP_LOAD_LOAD_H

#include "pp/model/profile.h"
#include "pp/source/segments/open_session.h"

/*
 * If the query has a rule for columns, it is an error that no samples are left. The profile borrows
 * from the query. It must be deinitialized after a failure too, and may hold warnings then.
 */
int op_profile_load(struct op_profile *profile, const struct op_query *query, struct op_error *err);

/* Loads one window of an open segment, with a column for each event. It may have no samples. */
int op_profile_load_window(struct op_profile *profile, const struct op_query *query,
			   const struct op_open_session *session, struct op_segment *segment,
			   size_t window, struct op_error *err);

#endif
