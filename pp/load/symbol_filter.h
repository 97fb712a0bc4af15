/* Applies --include-symbols and --exclude-symbols. */
#ifndef PP_LOAD_SYMBOL_FILTER_H
#define PP_LOAD_SYMBOL_FILTER_H

#include "pp/model/profile.h"

/*
 * Marks the symbols. Unless the query follows calls, it also removes the samples that are not
 * wanted. It fails if --include-symbols matches nothing.
 */
int op_filter_symbols(struct op_profile *profile, const struct op_query *query,
		      struct op_error *err);

#endif
