#include "pp/analysis/change.h"

#include "libutil/units.h"

/* 95% of the differences that chance makes are within 1.96 standard deviations. */
#define NOISE_LIMIT_SQUARED 3.84

struct op_change op_change_in(const struct op_profile *profile, const struct op_amount *amounts,
			      size_t column)
{
	struct op_amount now = amounts[column];
	struct op_amount before = amounts[profile->columns.count + column];
	struct op_amount all_now = profile->columns.items[column].total;
	struct op_amount all_before = profile->baseline.columns.items[column].total;
	double share = op_percent(now.weight, all_now.weight) / 100;
	double old_share = op_percent(before.weight, all_before.weight) / 100;

	/* This is the two-proportion z-test, with both sides squared. */
	double pooled =
		op_percent(now.count + before.count, all_now.count + all_before.count) / 100;
	double variance = pooled * (1 - pooled) *
			  (1 / (double)(all_now.count ?: 1) + 1 / (double)(all_before.count ?: 1));

	return (struct op_change){
		.is_new = now.count && !before.count,
		.is_gone = before.count && !now.count,
		.percent = old_share > 0 ? 100 * (share - old_share) / old_share : 0,
		.is_noise =
			(share - old_share) * (share - old_share) <= NOISE_LIMIT_SQUARED * variance,
	};
}
