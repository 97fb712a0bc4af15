#include "pp/analysis/threshold.h"

#include "pp/analysis/change.h"

bool op_reaches_threshold(double threshold, uint64_t weight, uint64_t whole)
{
	if (!weight)
		return threshold <= 0;
	return 100 * (double)weight >= threshold * (double)whole;
}

bool op_any_column_reaches(const struct op_profile *profile, double threshold,
			   const struct op_amount *amounts, const struct op_amount *wholes)
{
	for (size_t i = 0; i < profile->columns.count; i++) {
		uint64_t whole = wholes ? wholes[i].weight : profile->columns.items[i].total.weight;

		if (op_reaches_threshold(threshold, amounts[i].weight, whole))
			return true;
	}
	return false;
}

bool op_either_side_reaches(const struct op_profile *profile, double threshold,
			    const struct op_amount *amounts)
{
	for (size_t i = 0; i < profile->baseline.columns.count; i++) {
		if (op_reaches_threshold(threshold, amounts[profile->columns.count + i].weight,
					 profile->baseline.columns.items[i].total.weight))
			return true;
	}
	return op_any_column_reaches(profile, threshold, amounts, NULL);
}

bool op_any_change_reaches(const struct op_profile *profile, double threshold,
			   const struct op_amount *amounts)
{
	for (size_t i = 0; i < profile->columns.count; i++) {
		struct op_change change = op_change_in(profile, amounts, i);

		if (change.is_new || OP_MAX(change.percent, -change.percent) >= threshold)
			return true;
	}
	return false;
}
