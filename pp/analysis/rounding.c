#include "pp/analysis/rounding.h"

#include "pp/model/columns.h"

struct op_rounding op_rounding_to_periods(const struct op_profile *profile, enum op_comparison by,
					  enum op_side side, size_t column)
{
	return (struct op_rounding){
		.scale = op_compared_scale(profile, by, side, column),
		.unit = op_mean_period(op_side_event(profile, OP_NEW, column)) ?: 1,
	};
}

/* A double cannot hold every weight, so one that needs no scaling is left as it is. */
static uint64_t units_so_far(const struct op_rounding *rounding)
{
	uint64_t scaled = rounding->scale == 1 ?
				  rounding->weight :
				  (uint64_t)((double)rounding->weight * rounding->scale + 0.5);

	return (scaled + rounding->unit / 2) / rounding->unit;
}

uint64_t op_round_on(struct op_rounding *rounding, uint64_t weight)
{
	uint64_t before = units_so_far(rounding);

	rounding->weight += weight;
	return units_so_far(rounding) - before;
}
