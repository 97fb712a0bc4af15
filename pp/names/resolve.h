/* Gives every location of a profile its address, symbol and line, and every image its label. */
#ifndef PP_NAMES_RESOLVE_H
#define PP_NAMES_RESOLVE_H

#include "pp/model/profile.h"

/* What cannot be named goes to unnamed symbols of its image, and the image says why. */
void op_resolve_names(struct op_profile *profile, const struct op_query *query);

#endif
