/* Folds the many small rows of a stripped image into one, which is called IMAGE+0x*. */
#ifndef PP_ANALYSIS_UNNAMED_H
#define PP_ANALYSIS_UNNAMED_H

#include "pp/model/profile.h"

/* An unnamed function with this percentage in any column keeps its own row. */
enum { OP_UNFOLDED_PERCENT = 1 };

/*
 * Makes the small unnamed functions of each image that has many count as one function. Their sizes
 * are those in a function table with these parts. Returns how many functions were folded.
 */
size_t op_fold_unnamed_functions(struct op_profile *profile, unsigned parts);

#endif
