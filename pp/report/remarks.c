#include "pp/report/remarks.h"

#include <math.h>

#include "libutil/log.h"
#include "pp/analysis/change.h"
#include "pp/analysis/time_change.h"
#include "pp/model/scripts.h"
#include "pp/view/filters.h"
#include "pp/view/layout.h"

void op_remark_on_omissions(const struct op_profile *profile,
			    const struct op_report_request *request)
{
	bool has_heading = (request->view->traits & OP_IS_TEXT) && !request->options.no_header;

	op_each (event, &profile->events) {
		auto_free char *idle = has_heading ? NULL : op_describe_idle(profile, event);

		if (idle)
			op_log("%s", idle);
		if (event->is_selected && !event->selected.count)
			op_log("there are no %s samples to show", event->event.name);
	}
	if (profile->arcs.count && !request->options.call_graph)
		op_log("OProfile's pairs of caller and callee are no stacks; only -c shows them");
}

static double share_of_runtime(const struct op_profile *profile, const char *script_image)
{
	auto_free uint64_t *counts = op_alloc(profile->images.count, sizeof(*counts));
	uint64_t in_runtime = 0;
	uint64_t total = 0;

	op_each (sample, &profile->samples)
		counts[op_sample_location(profile, sample)->key.image] += sample->amount.count;
	for (size_t i = 0; i < profile->images.count; i++) {
		total += counts[i];
		if (op_is_named_as_runtime(profile->images.items[i].image.path, script_image))
			in_runtime += counts[i];
	}
	return op_percent(in_runtime, total);
}

void op_remark_on_scripts(const struct op_profile *profile, const struct op_query *query)
{
	enum { NOTABLE_PERCENT = 5 };
	double share = 0;

	if (query->are_frames_given || query->frames != OP_FRAMES_NATIVE)
		return;
	op_each (path, &profile->provenance.script_images) {
		if (op_script_role(&(struct op_image){ OP_IMAGE_SCRIPT, .path = *path }) ==
		    OP_IN_INTERPRETER)
			share += share_of_runtime(profile, *path);
	}
	if (share >= NOTABLE_PERCENT)
		op_log("%.0f%% of the samples are in an interpreter; -l --frames=script lists the "
		       "script's own functions",
		       share);
}

static bool is_only_noise(const struct op_profile *profile, const struct op_row *row)
{
	for (size_t i = 0; i < profile->columns.count; i++) {
		bool is_sampled =
			row->amounts[i].count || row->amounts[profile->columns.count + i].count;

		if (is_sampled && !op_change_in(profile, row->amounts, i).is_noise)
			return false;
	}
	return true;
}

void op_remark_on_noise(const struct op_profile *profile, const struct op_view_options *options)
{
	enum { NAMES_SHOWN = 10 };
	auto_function_table struct op_function_table functions = { 0 };
	auto_words struct op_words names = { 0 };
	size_t noisy = 0;
	size_t shown = 0;

	op_function_table_build(&functions, profile, op_wanted_parts(options) & OP_WITH_TOTALS);
	op_rows_sort(&functions.rows, profile, &(struct op_ordering){ 0 });
	op_each (row, &functions.rows) {
		if (!op_row_is_wanted(profile, options, row))
			continue;
		shown++;
		if (is_only_noise(profile, row) && noisy++ < NAMES_SHOWN)
			op_vector_push(
				&names,
				op_format("%.80s", profile->symbols.items[row->key.symbol].name));
	}
	if (noisy > NAMES_SHOWN)
		op_vector_push(&names, op_format("and %zu more, which --format=csv marks",
						 noisy - NAMES_SHOWN));

	auto_free char *list = op_words_join(&names, "; ");

	if (noisy)
		op_log("%zu of the %zu %s %s too small to tell from sampling noise: %s", noisy,
		       shown, op_plural(shown, "change", "changes"), op_plural(noisy, "is", "are"),
		       list);
}

void op_remark_on_totals(const struct op_profile *profile)
{
	enum { NOTABLE_PERCENT = 2 };
	auto_free struct op_amount *totals = op_total_amounts(profile);

	/* Columns of threads or CPUs are of one event, so they are added up. */
	size_t columns = profile->axis == OP_AXIS_EVENT ? profile->columns.count : 1;

	for (size_t i = columns; i < profile->columns.count; i++) {
		op_amount_add(&totals[0], totals[i]);
		op_amount_add(&totals[op_side_column(profile, OP_OLD, 0)],
			      totals[op_side_column(profile, OP_OLD, i)]);
	}
	for (size_t i = 0; i < columns; i++) {
		const struct op_event *event = &op_side_event(profile, OP_NEW, i)->event;
		struct op_time_judge judge = op_time_judge_for(profile, i, OP_CHANCE_IN_REPORTS);
		struct op_time_change total = op_time_change_in(&judge, totals);

		if (op_why_no_times(profile, i) || total.is_noise || !isfinite(total.percent) ||
		    fabs(total.percent) < NOTABLE_PERCENT)
			continue;
		op_log("the total has changed by %+.1f%%, from %s to %s, which shares do not show; "
		       "--compare=time does",
		       total.percent, op_show_weight(event, total.times[OP_OLD]).text,
		       op_show_weight(event, total.times[OP_NEW]).text);
	}
}
