/* Gives every location of a profile its address, symbol and line, and every image its label. */
#ifndef PP_NAMES_RESOLVE_H
#define PP_NAMES_RESOLVE_H

#include "pp/model/profile.h"

/*
 * Code that cannot be named gets an unnamed symbol of its image, and the image's why_unnamed says
 * why.
 */
void op_resolve_names(struct op_profile *profile, const struct op_query *query);

#endif
