/* Gives every location of a profile its address, symbol and line, and every image its label. */
#ifndef PP_NAMES_RESOLVE_H
#define PP_NAMES_RESOLVE_H

#include "pp/model/profile.h"

/* Code that cannot be named gets its image's unnamed symbol. why_unnamed gives the reason. */
void op_resolve_names(struct op_profile *profile, const struct op_query *query);

#endif
