/* An empty report is an error that says why it is empty. */
#ifndef PP_LOAD_WHY_EMPTY_H
#define PP_LOAD_WHY_EMPTY_H

#include "pp/model/profile.h"

/* Sets the error, and returns -1. */
int op_explain_empty_profile(const struct op_profile *profile, struct op_error *err);

#endif
