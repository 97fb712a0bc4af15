/* Reads the profile's sessions, and adds up the samples that the query chooses. */
#ifndef PP_SELECT_H
#define PP_SELECT_H

#include "pp/profile.h"

/* Damage is a warning, and costs only the samples that it hits. */
int op_select_samples(struct op_profile *profile, const struct op_query *query,
		      struct op_error *err);

#endif
