/* Turns weights into whole numbers of a larger unit, for formats that have no fractions. */
#ifndef PP_ANALYSIS_ROUNDING_H
#define PP_ANALYSIS_ROUNDING_H

#include "pp/model/comparison.h"

/*
 * Rounds the running total instead of each weight, so that many light stacks do not all round to 0.
 */
struct op_rounding {
	double scale;
	uint64_t unit;
	uint64_t weight; /* so far */
};

/* The unit is the new side's mean period. Without a comparison, the side is OP_NEW. */
struct op_rounding op_rounding_to_periods(const struct op_profile *profile, enum op_comparison by,
					  enum op_side side, size_t column);

/* Adds a weight, and returns by how many units the total has grown. */
uint64_t op_round_on(struct op_rounding *rounding, uint64_t weight);

#endif
