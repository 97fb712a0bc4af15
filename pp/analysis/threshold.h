/* Applies --threshold. A row is shown if it passes in any column. */
#ifndef PP_ANALYSIS_THRESHOLD_H
#define PP_ANALYSIS_THRESHOLD_H

#include "pp/model/profile.h"

/* Whether the weight is at least this percentage of the whole. A weight of 0 passes only 0%. */
bool op_reaches_threshold(double threshold, uint64_t weight, uint64_t whole);

/*
 * amounts has one item for each column. They are measured against wholes, or against the columns'
 * totals if wholes is NULL.
 */
bool op_any_column_reaches(const struct op_profile *profile, double threshold,
			   const struct op_amount *amounts, const struct op_amount *wholes);

/* Whether its share passes in the profile or, if there is one, in the baseline. */
bool op_either_side_reaches(const struct op_profile *profile, double threshold,
			    const struct op_amount *amounts);

/* In a comparison of shares, the threshold applies to the change. A new function always passes. */
bool op_any_change_reaches(const struct op_profile *profile, double threshold,
			   const struct op_amount *amounts);

#endif
