/* --fail-above: whether the new side of a comparison is slower than is allowed. */
#ifndef PP_REPORT_REGRESSION_H
#define PP_REPORT_REGRESSION_H

#include "pp/view/view.h"

/* Fails if enough samples are missing to hide a change of this size, or to fake one. */
int op_check_fit_for_limit(const struct op_profile *profile, double limit, struct op_error *err);

/* The limit is in percent. This says on stderr what it finds. */
bool op_has_regressed(const struct op_profile *profile, const struct op_view_options *options,
		      double limit);

#endif
