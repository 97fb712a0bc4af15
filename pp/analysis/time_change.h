/* In a comparison: how a row's time has changed, and whether chance could explain that. */
#ifndef PP_ANALYSIS_TIME_CHANGE_H
#define PP_ANALYSIS_TIME_CHANGE_H

#include "pp/model/comparison.h"

/* Reports call a change noise unless chance would make it more rarely than this. */
#define OP_CHANCE_IN_REPORTS 0.01

/* The parameters of the significance test, which all rows of one column share. */
struct op_time_judge {
	const struct op_profile *profile;
	size_t column;
	double scales[OP_SIDES];
	double periods[OP_SIDES]; /* the weight of one sample */
	unsigned freedom; /* degrees of freedom of the spread between runs; 0 if unknown */
	double sampling_limit; /* both are critical values, in standard errors */
	double spread_limit;
};

struct op_time_judge op_time_judge_for(const struct op_profile *profile, size_t column,
				       double chance);

/* Times are in the event's unit, and scaled by op_side_scale. */
struct op_time_change {
	double times[OP_SIDES];
	double change;
	double percent; /* of the old time; infinite if there was none */
	double noise; /* the largest change that chance explains */
	bool is_noise;
};

/* amounts are those of a row. */
struct op_time_change op_time_change_in(const struct op_time_judge *judge,
					const struct op_amount *amounts);

/* Returns "slower", "faster", "new", "gone" or "noise"; or "more" and "fewer" for other events. */
const char *op_time_verdict(const struct op_time_judge *judge, const struct op_time_change *change);

/* Returns the amounts of a row that has all samples. The caller frees them. */
struct op_amount *op_total_amounts(const struct op_profile *profile);

/* A row's time in one of the baseline's runs, which must be kept apart and have a size. */
double op_time_in_run(const struct op_profile *profile, const struct op_amount *amounts,
		      size_t run);

#endif
