/* Differential profiles: an older profile's samples beside a newer one's, function by function. */
#ifndef PP_LOAD_BASELINE_H
#define PP_LOAD_BASELINE_H

#include "pp/model/profile.h"

/*
 * Copies old's samples into profile, as its baseline. Both must have their columns. Functions pair
 * by name, so that a rebuild does not part them.
 */
int op_add_baseline(struct op_profile *profile, const struct op_profile *old, struct op_error *err);

#endif
