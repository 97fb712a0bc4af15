/* Differential profiles: an older profile's samples beside a newer one's, function by function. */
#ifndef PP_LOAD_BASELINE_H
#define PP_LOAD_BASELINE_H

#include "pp/model/profile.h"

/*
 * Copies the old profile's samples into the new one, as its baseline. Both must have their columns
 * already. Functions are paired by name, so they still match after a rebuild. The old profile's
 * provenance, events and slices are moved.
 */
int op_add_baseline(struct op_profile *profile, struct op_profile *old,
		    const struct op_query *query, struct op_error *err);

#endif
