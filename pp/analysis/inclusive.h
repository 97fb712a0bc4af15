/* Adds up each function's total, with all that it calls. Views get this from the function table. */
#ifndef PP_ANALYSIS_INCLUSIVE_H
#define PP_ANALYSIS_INCLUSIVE_H

#include "pp/analysis/rows.h"

/* A row's amounts are its totals for all columns, followed by its self amounts for all columns. */
void op_inclusive_rows(struct op_rows *rows, const struct op_profile *profile);

#endif
