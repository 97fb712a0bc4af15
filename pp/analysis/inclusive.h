/* For each function, the samples in it and those in it or anything that it called. */
#ifndef PP_ANALYSIS_INCLUSIVE_H
#define PP_ANALYSIS_INCLUSIVE_H

#include "pp/analysis/rows.h"

/* Each row gets its totals for all columns, by which it sorts, and then its own amounts. */
void op_inclusive_rows(struct op_rows *rows, const struct op_profile *profile);

#endif
