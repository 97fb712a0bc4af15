/* The split of wall time by state and reason, with which opreport's default view begins. */
#ifndef PP_VIEW_TEXT_STATES_H
#define PP_VIEW_TEXT_STATES_H

#include "pp/view/layout.h"

/* Prints nothing unless the profile has wall time. */
void op_print_states(const struct op_profile *profile, FILE *out);

#endif
