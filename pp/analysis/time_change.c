#include "pp/analysis/time_change.h"

#include <math.h>

#include "libutil/statistics.h"

/*
 * With fewer degrees of freedom, the t-test is so weak that a third run would hide a change that
 * two runs show.
 */
#define LEAST_FREEDOM 4U

/*
 * For wall time, every entry counts as at least one sample, so the mean weight can be below the
 * period.
 */
static double period_of(const struct op_profile *profile, enum op_side side, size_t column)
{
	const struct op_profile_event *event = op_side_event(profile, side, column);
	double mean = (double)event->selected.weight / (double)(event->selected.count ?: 1);

	return fmax(op_event_is_wall_time(&event->event) ? (double)event->event.period : 1, mean);
}

static unsigned degrees_of_freedom(const struct op_baseline *baseline)
{
	unsigned runs = 0;

	if (baseline->keeps_runs_apart && baseline->pairs.count)
		return (unsigned)baseline->pairs.count - 1;
	op_each (run, &baseline->runs)
		runs += run->size > 0;
	return baseline->keeps_runs_apart && runs > OP_SIDES ? runs - OP_SIDES : 0;
}

struct op_time_judge op_time_judge_for(const struct op_profile *profile, size_t column,
				       double chance)
{
	struct op_time_judge judge = { profile, column,
				       .freedom = degrees_of_freedom(&profile->baseline),
				       .sampling_limit = op_normal_limit(chance) };

	for (enum op_side side = OP_NEW; side < OP_SIDES; side++) {
		judge.scales[side] = op_side_scale(profile, side);
		judge.periods[side] = period_of(profile, side, column);
	}
	if (judge.freedom)
		judge.spread_limit = op_student_limit(chance, OP_MAX(judge.freedom, LEAST_FREEDOM));
	return judge;
}

/*
 * The standard error of the change, if both sides' samples are Poisson counts of one true time.
 * A sample stands for more of that time on a side that is shorter or has a lower rate.
 */
static double sampling_error(const struct op_time_judge *judge, const double times[OP_SIDES])
{
	double old_sample = judge->periods[OP_OLD] * judge->scales[OP_OLD];
	double new_sample = judge->periods[OP_NEW] * judge->scales[OP_NEW];

	return sqrt(times[OP_OLD] * new_sample + times[OP_NEW] * old_sample);
}

double op_time_in_run(const struct op_profile *profile, const struct op_amount *amounts, size_t run)
{
	return (double)amounts[OP_SIDES + run].weight / profile->baseline.runs.items[run].size;
}

/* A paired t-test. If the machine's speed drifts, both runs of a pair are affected alike. */
static double paired_error(const struct op_time_judge *judge, const struct op_amount *amounts,
			   const double times[OP_SIDES])
{
	const struct op_profile *profile = judge->profile;
	double squares = 0;

	op_each (pair, &profile->baseline.pairs) {
		double change = op_time_in_run(profile, amounts, pair->runs[OP_NEW]) -
				op_time_in_run(profile, amounts, pair->runs[OP_OLD]);

		squares += pow(change - (times[OP_NEW] - times[OP_OLD]), 2);
	}
	return sqrt(squares / judge->freedom / (double)profile->baseline.pairs.count);
}

/* The standard error of the change, from the pooled variance between the runs of both sides. */
static double spread_error(const struct op_time_judge *judge, const struct op_amount *amounts,
			   const double times[OP_SIDES])
{
	const struct op_baseline *baseline = &judge->profile->baseline;
	double squares = 0;

	if (baseline->pairs.count)
		return paired_error(judge, amounts, times);
	for (size_t i = 0; i < baseline->runs.count; i++) {
		const struct op_compared_run *run = &baseline->runs.items[i];

		if (run->size > 0)
			squares += run->size * pow(op_time_in_run(judge->profile, amounts, i) -
							   times[run->side],
						   2);
	}
	return sqrt(squares / judge->freedom * (judge->scales[OP_OLD] + judge->scales[OP_NEW]));
}

struct op_time_change op_time_change_in(const struct op_time_judge *judge,
					const struct op_amount *amounts)
{
	struct op_time_change result = { 0 };

	for (enum op_side side = OP_NEW; side < OP_SIDES; side++)
		result.times[side] =
			judge->scales[side] *
			(double)amounts[op_side_column(judge->profile, side, judge->column)].weight;
	result.change = result.times[OP_NEW] - result.times[OP_OLD];
	if (result.times[OP_OLD] > 0)
		result.percent = 100 * result.change / result.times[OP_OLD];
	else if (result.times[OP_NEW] > 0)
		result.percent = INFINITY;

	/*
	 * The spread between runs includes sampling noise, but a few runs may agree by chance. So
	 * take the larger of the two limits.
	 */
	result.noise = judge->sampling_limit * sampling_error(judge, result.times);
	if (judge->freedom)
		result.noise = fmax(result.noise, judge->spread_limit * spread_error(judge, amounts,
										     result.times));
	result.is_noise = fabs(result.change) <= result.noise;
	return result;
}

const char *op_time_verdict(const struct op_time_judge *judge, const struct op_time_change *change)
{
	const struct op_event *event = &op_side_event(judge->profile, OP_NEW, judge->column)->event;
	bool is_time = op_event_measures_time(event);

	if (change->is_noise)
		return "noise";
	if (change->times[OP_OLD] <= 0)
		return "new";
	if (change->times[OP_NEW] <= 0)
		return "gone";
	if (change->change > 0)
		return is_time ? "slower" : "more";
	return is_time ? "faster" : "fewer";
}

struct op_amount *op_total_amounts(const struct op_profile *profile)
{
	struct op_amount *totals = op_alloc(op_profile_width(profile), sizeof(*totals));

	op_each (sample, &profile->samples)
		op_add_sample_to_row(totals, profile, sample);
	return totals;
}
