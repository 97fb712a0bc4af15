/* How far the summary's numbers and names can be trusted. */
#include <math.h>

#include "pp/model/scripts.h"
#include "pp/view/summary/sheet.h"

enum { FEW_SAMPLES = 200 };

struct gaps {
	uint64_t unnamed;
	uint64_t truncated;
};

static bool has_name(const struct op_profile *profile, const struct op_profile_sample *sample)
{
	return op_sample_symbol(profile, sample)->key.kind == OP_SYMBOL_NAMED ||
	       op_sample_image(profile, sample)->image.kind == OP_IMAGE_LABEL ||
	       op_innermost_script(profile, sample) != OP_NO_LOCATION;
}

static bool has_whole_stack(const struct op_profile *profile,
			    const struct op_profile_sample *sample)
{
	struct op_stack_end end = op_find_stack_end(profile, sample);

	return end.root == OP_ROOT_WHOLE && !end.has_gap;
}

static struct gaps find_gaps(const struct op_sheet *sheet)
{
	struct gaps gaps = { 0 };

	op_each (sample, &sheet->profile->samples) {
		if (!op_sheet_has(sheet, sample))
			continue;
		if (!has_name(sheet->profile, sample))
			gaps.unnamed += sample->amount.weight;
		if (!has_whole_stack(sheet->profile, sample))
			gaps.truncated += sample->amount.weight;
	}
	return gaps;
}

/* It rounds down, so that 100% means all. */
static char *describe_rest(const struct op_sheet *sheet, uint64_t lacking, const char *what)
{
	double percent = op_percent(sheet->total.weight - lacking, sheet->total.weight);

	return op_format("%g%% %s", floor(10 * percent) / 10, what);
}

/* The 95% confidence interval of a share of one half, where it is widest. */
static char *describe_precision(uint64_t samples)
{
	double points = 98 / sqrt((double)(samples ?: 1));

	if (samples < FEW_SAMPLES)
		return op_format("only %s, so shares may be off by %.0f points",
				 op_show_samples(samples).text, points);
	return op_format("%s, so shares are good to %.1f points", op_show_samples(samples).text,
			 fmax(points, 0.1));
}

void op_summarize_trust(struct op_sheet *sheet)
{
	const struct op_profile *profile = sheet->profile;
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_profile_event *event =
		&profile->events.items[profile->columns.items[sheet->column].event];
	double missing = op_missing_percent(provenance);
	size_t warnings = provenance->warnings.count;
	struct gaps gaps = find_gaps(sheet);
	auto_words struct op_words items = { 0 };

	op_vector_push(&items, describe_precision(sheet->total.count));
	op_vector_push(&items, missing > 0 ? op_format("%.1f%% lost", fmax(missing, 0.1)) :
					     op_strdup("none lost"));
	op_vector_push(&items, describe_rest(sheet, gaps.unnamed, "named"));
	op_vector_push(&items, sheet->has_stacks ?
				       describe_rest(sheet, gaps.truncated, "with whole stacks") :
				       op_strdup("no stacks"));
	if (event->idle.count)
		op_vector_push(&items,
			       op_format("%.0f%% idle left out",
					 op_percent(event->idle.weight, event->selected.weight)));
	if (profile->columns.count > 1)
		op_vector_push(&items, op_format("one of %zu events, which event:NAME chooses from",
						 profile->columns.count));
	if (warnings)
		op_vector_push(&items, op_format("see %zu %s above", warnings,
						 op_plural(warnings, "warning", "warnings")));
	sheet->label = "Trust";
	op_sheet_list(sheet, &items, "; ");
}
