/* Reads the profile's sessions, and adds up the samples that the query chooses. */
#ifndef PP_SELECT_H
#define PP_SELECT_H

#include "pp/profile.h"

/* Damage is a warning, and costs only the samples that it hits. */
int op_select_samples(struct op_profile *profile, const struct op_query *query,
		      struct op_error *err);

/* Whether the query takes in the segment's entries with this event, image and context. */
bool op_query_selects(const struct op_query *query, const struct op_segment *segment,
		      const struct op_entry_key *key);

#endif
