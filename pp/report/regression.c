#include "pp/report/regression.h"

#include <math.h>

#include "libutil/log.h"
#include "pp/analysis/threshold.h"
#include "pp/analysis/time_change.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"

/* A function matters if it has this share of the new time, unless --threshold gives another. */
#define PERCENT_THAT_MATTERS 5.0

/* The acceptable rate of false alarms, for all rows of a comparison together. */
#define FALSE_ALARMS 0.005

struct candidate {
	char *name;
	const struct op_amount *amounts;
};

struct candidates {
	OP_VECTOR_FIELDS(struct candidate);
};

int op_check_fit_for_limit(const struct op_profile *profile, double limit, struct op_error *err)
{
	if (profile->baseline.is_basis_a_guess)
		return op_fail(
			err,
			"--fail-above needs --per=run or --per=time here, for the reason above");
	if (op_side_has_failed(profile, OP_NEW) != op_side_has_failed(profile, OP_OLD))
		return op_fail(err,
			       "the command has failed on one side only, so its times say nothing");
	for (enum op_side side = OP_NEW; side < OP_SIDES; side++) {
		double missing = op_missing_percent(op_side_provenance(profile, side));

		if (missing > fmax(limit / 2, 1))
			return op_fail(
				err,
				"%.1f%% of the %s samples are missing, which is too many for "
				"--fail-above=%g; record again, at a lower --frequency",
				missing, side == OP_OLD ? "old" : "new", limit);
	}
	return 0;
}

static bool matters(const struct op_profile *profile, const struct op_view_options *options,
		    const struct op_amount *amounts)
{
	return op_any_column_reaches(
		profile, options->is_threshold_given ? options->threshold : PERCENT_THAT_MATTERS,
		amounts, NULL);
}

/* A new function may have been renamed, or split off another. So it counts only in the total. */
static void list_functions(struct candidates *candidates, const struct op_profile *profile,
			   const struct op_view_options *options, const struct op_rows *functions)
{
	op_each (row, functions) {
		const struct op_symbol *symbol = &profile->symbols.items[row->key.symbol];

		if (!symbol->is_included || symbol->is_excluded ||
		    !matters(profile, options, row->amounts))
			continue;

		auto_free char *name = op_frame_name(profile, symbol);

		if (row->amounts[OP_OLD].weight)
			op_vector_push(candidates,
				       ((struct candidate){ op_take(&name), row->amounts }));
		else if (!options->is_threshold_given)
			op_log("%.200s is new, and is judged only as a part of the total", name);
	}
}

static char *describe(const struct op_time_judge *judge, const struct candidate *candidate,
		      const struct op_time_change *change)
{
	const struct op_event *event = &op_side_event(judge->profile, OP_NEW, 0)->event;
	auto_free char *percent =
		isfinite(change->percent) ? op_format(" (%+.1f%%)", change->percent) : NULL;

	return op_format("%.200s, from %s to %s%s", candidate->name,
			 op_show_weight(event, change->times[OP_OLD]).text,
			 op_show_weight(event, change->times[OP_NEW]).text, percent ?: "");
}

/* Warn if the noise is so large that even a change well past the limit would have passed. */
static void remark_on_passing(const struct op_time_judge *judge, const struct op_amount *totals,
			      double limit)
{
	struct op_time_change total = op_time_change_in(judge, totals);
	double reach = 100 * total.noise / fmax(total.times[OP_OLD], 1);

	op_log("nothing is slower by more than %g%%, beyond noise", limit);
	if (reach > limit)
		op_log("up to %.0f%% on the total would pass as noise; more or longer runs, in "
		       "turns, narrow that",
		       reach);
}

bool op_has_regressed(const struct op_profile *profile, const struct op_view_options *options,
		      double limit)
{
	auto_free struct op_amount *totals = op_total_amounts(profile);
	auto_function_table struct op_function_table functions = { 0 };
	auto_vector struct candidates candidates = { 0 };
	bool has_regressed = false;

	op_function_table_build(&functions, profile, op_wanted_parts(options) & OP_WITH_TOTALS);
	op_rows_sort(&functions.rows, profile, &(struct op_ordering){ .by_change = true });
	op_vector_push(&candidates, ((struct candidate){ op_strdup("the total"), totals }));
	list_functions(&candidates, profile, options, &functions.rows);

	/*
	 * Only slowdowns fail, so each two-sided probability counts half. The total gets half of
	 * the false alarms, and the functions share the rest (a Bonferroni correction).
	 */
	struct op_time_judge for_total = op_time_judge_for(profile, 0, FALSE_ALARMS);
	struct op_time_judge for_functions =
		op_time_judge_for(profile, 0, FALSE_ALARMS / (double)(candidates.count - 1 ?: 1));

	op_each (candidate, &candidates) {
		const struct op_time_judge *judge =
			candidate->amounts == totals ? &for_total : &for_functions;
		struct op_time_change change = op_time_change_in(judge, candidate->amounts);
		auto_free char *description = describe(judge, candidate, &change);

		free(candidate->name);
		if (change.percent <= limit)
			continue;
		if (change.is_noise)
			op_log("above %g%%, but within noise: %s", limit, description);
		else
			op_log("slower by more than %g%%: %s", limit, description);
		has_regressed |= !change.is_noise;
	}
	if (!has_regressed)
		remark_on_passing(&for_total, totals, limit);
	return has_regressed;
}
