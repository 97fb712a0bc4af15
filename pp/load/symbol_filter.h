/* --include-symbols and --exclude-symbols. */
#ifndef PP_LOAD_SYMBOL_FILTER_H
#define PP_LOAD_SYMBOL_FILTER_H

#include "pp/model/profile.h"

/*
 * Marks the symbols and, unless the query follows calls, takes the other samples out of the
 * profile. It is an error if nothing to include is there.
 */
int op_filter_symbols(struct op_profile *profile, const struct op_query *query,
		      struct op_error *err);

#endif
