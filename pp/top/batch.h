/* optop --batch prints one screen after another. */
#ifndef PP_TOP_BATCH_H
#define PP_TOP_BATCH_H

#include "pp/top/top.h"

/* It ends after that many screens, unless that is 0, and when the recording does. */
int op_top_print(struct op_top *top, uint64_t screens, uint64_t most_rows, struct op_error *err);

#endif
