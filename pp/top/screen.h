/* optop on a terminal. */
#ifndef PP_TOP_SCREEN_H
#define PP_TOP_SCREEN_H

#include "pp/top/top.h"

/* Runs until the user quits or a signal ends it. It leaves the terminal as it found it. */
int op_top_interact(struct op_top *top, struct op_error *err);

#endif
