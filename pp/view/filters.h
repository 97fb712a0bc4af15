/* Which functions and stacks a view shows. */
#ifndef PP_VIEW_FILTERS_H
#define PP_VIEW_FILTERS_H

#include "pp/view/view.h"

/* Whether the row passes --threshold, --include-symbols and --exclude-symbols. */
bool op_row_is_wanted(const struct op_profile *profile, const struct op_view_options *options,
		      const struct op_row *row);

/* Applies the same filters to whole stacks. Returns a flag for each sample, to be freed. */
bool *op_wanted_samples(const struct op_profile *profile, const struct op_view_options *options);

#endif
