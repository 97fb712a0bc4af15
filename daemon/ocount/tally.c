#include "daemon/ocount/tally.h"

#include "libutil/units.h"

/* A count is not scaled if its counter missed at most this percentage of the time. */
#define NEGLIGIBLE_PERCENT 1.0

/* Headers before Linux 5.13 lack PERF_COUNT_SW_CGROUP_SWITCHES, and #ifdef cannot test enums. */
enum { COUNT_SW_CGROUP_SWITCHES = 11 };

/* The sites that are summed into one set of rows. */
struct site_group {
	const struct op_site_readings *items;
	size_t count;
	int id;
	const struct op_readings *all;
};

void op_readings_deinit(struct op_readings *readings)
{
	op_each (site, readings)
		op_vector_deinit(site);
	op_vector_deinit(readings);
}

bool op_count_ignores_levels(const struct op_event *event)
{
	return op_event_is_clock(event) || event->setup.counts_both_levels ||
	       event->setup.encodings.items[0].scope == OP_UNCORE;
}

bool op_count_is_blind(const struct op_event *event)
{
	return !event->kernel && event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		event->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		event->config == COUNT_SW_CGROUP_SWITCHES);
}

bool op_count_misses_cores(const struct op_event *event)
{
	const struct op_encodings *kinds = &event->setup.encodings;

	return event->setup.misses_cores ||
	       (kinds->count == 1 && kinds->items[0].scope == OP_SOME_CORES);
}

/*
 * Returns the part of time_enabled in which the counter missed nothing. On a hybrid CPU, a thread's
 * counter for one kind of core is idle while the thread runs on another kind. That is not
 * multiplexing, and must not be scaled for.
 */
static uint64_t covered_ns(const struct op_event *event, const struct op_reading *kinds,
			   size_t kind, bool per_cpu)
{
	uint64_t running_ns = 0;

	if (per_cpu)
		return OP_MIN(kinds[kind].running_ns, kinds[kind].enabled_ns);
	if (op_count_misses_cores(event))
		return kinds[kind].enabled_ns;
	for (size_t i = 0; i < event->setup.encodings.count; i++)
		running_ns += kinds[i].running_ns;
	return OP_MIN(running_ns, kinds[kind].enabled_ns);
}

static uint64_t round_count(double estimate)
{
	return estimate < 0x1p64 ? (uint64_t)(estimate + 0.5) : UINT64_MAX;
}

/*
 * Scales each site for its own multiplexing, since sites differ in load. Sites whose counter was
 * never scheduled are assumed to have the average rate of the others.
 */
static void sum_sites(struct op_count_row *row, const struct site_group *group, size_t first_slot,
		      size_t kind)
{
	uint64_t total_covered_ns = 0;
	uint64_t estimated_ns = 0;
	double estimate = 0;

	op_each (site, group) {
		const struct op_reading *kinds = &site->items[first_slot];
		const struct op_reading *reading = &kinds[kind];
		uint64_t covered = covered_ns(row->event, kinds, kind, group->all->per_cpu);

		row->raw.exists |= reading->exists;
		row->raw.value += reading->value;
		row->raw.enabled_ns += reading->enabled_ns;
		row->raw.running_ns += reading->running_ns;
		if (!covered)
			continue;
		total_covered_ns += covered;
		estimated_ns += reading->enabled_ns;
		estimate += (double)reading->value * (double)reading->enabled_ns / (double)covered;
	}

	/* A thread's time_enabled stands still while it sleeps, so then 0 is the true count. */
	bool slept = !row->raw.enabled_ns && !group->all->per_cpu;
	double missed = op_percent(row->raw.enabled_ns - total_covered_ns, row->raw.enabled_ns);

	row->counted = (row->raw.running_ns || slept) && !group->all->missed_all &&
		       !op_count_is_blind(row->event);
	row->scaled = row->counted && estimated_ns && missed > NEGLIGIBLE_PERCENT;
	row->count = row->raw.value;
	if (row->scaled)
		row->count =
			round_count(estimate * (double)row->raw.enabled_ns / (double)estimated_ns);
}

static char *make_label(const struct op_event *event, const struct op_encoding *encoding)
{
	const char *label = event->setup.label;

	if (encoding->scope == OP_ALL_CORES)
		return op_strdup(label);
	if (!strchr(label, '/'))
		return op_format("%s/%s/", encoding->pmu, label);

	/* The label already names a PMU, but that may stand for several, as "cpu" does. */
	if (event->setup.encodings.count > 1)
		return op_format("%s%s", encoding->pmu, strchr(label, '/'));
	return op_strdup(label);
}

static void add_rows(struct op_tally *tally, const struct op_event_list *events,
		     const struct site_group *group)
{
	size_t first_slot = 0;

	op_each (event, events) {
		const struct op_encodings *kinds = &event->setup.encodings;

		for (size_t kind = 0; kind < kinds->count; kind++) {
			struct op_count_row row = { .event = event,
						    .encoding = &kinds->items[kind],
						    .site = group->id };

			sum_sites(&row, group, first_slot, kind);
			if (!row.raw.exists)
				continue;
			row.label = make_label(event, row.encoding);
			tally->scaled |= row.scaled;
			op_vector_push(&tally->rows, row);
		}
		first_slot += kinds->count;
	}
}

static unsigned levels_of(const struct op_event *event)
{
	bool both = op_count_ignores_levels(event);

	return (unsigned)(both || event->kernel) << 1 | (unsigned)(both || event->user);
}

static bool can_divide(const struct op_count_row *numerator, const struct op_count_row *denominator)
{
	return numerator->counted && denominator->counted && denominator->count &&
	       levels_of(numerator->event) == levels_of(denominator->event) &&
	       strcmp(numerator->encoding->pmu, denominator->encoding->pmu) == 0;
}

static bool find_ratio_kind(const struct op_event *numerator, const struct op_event *denominator,
			    enum op_ratio_kind *kind)
{
	if (numerator->meaning == OP_MEANS_INSTRUCTIONS && op_event_is_cycles(denominator)) {
		*kind = OP_INSTRUCTIONS_PER_CYCLE;
		return true;
	}
	*kind = OP_MISS_RATE;
	return numerator->setup.misses_of && denominator->setup.listed_name &&
	       op_event_names_match(numerator->setup.misses_of, denominator->setup.listed_name);
}

static void add_ratios(struct op_tally *tally, size_t first_row)
{
	for (size_t i = first_row; i < tally->rows.count; i++) {
		for (size_t j = first_row; j < tally->rows.count; j++) {
			const struct op_count_row *numerator = &tally->rows.items[i];
			const struct op_count_row *denominator = &tally->rows.items[j];
			struct op_count_ratio ratio = { .numerator = i, .denominator = j };

			if (!can_divide(numerator, denominator) ||
			    !find_ratio_kind(numerator->event, denominator->event, &ratio.kind))
				continue;
			ratio.value = (double)numerator->count / (double)denominator->count;
			op_vector_push(&tally->ratios, ratio);
		}
	}
}

static void add_group(struct op_tally *tally, const struct op_event_list *events,
		      struct site_group group)
{
	size_t first_row = tally->rows.count;

	add_rows(tally, events, &group);
	add_ratios(tally, first_row);
}

void op_tally_init(struct op_tally *tally, const struct op_event_list *events,
		   const struct op_readings *readings, bool separated)
{
	*tally = (struct op_tally){ .per_cpu = readings->per_cpu, .separated = separated };
	if (!separated) {
		add_group(tally, events,
			  (struct site_group){ readings->items, readings->count, OP_ALL_SITES,
					       readings });
		return;
	}
	op_each (site, readings)
		add_group(tally, events, (struct site_group){ site, 1, site->id, readings });
}

void op_tally_deinit(struct op_tally *tally)
{
	op_each (row, &tally->rows)
		free(row->label);
	op_vector_deinit(&tally->rows);
	op_vector_deinit(&tally->ratios);
}

double op_row_percent_counted(const struct op_count_row *row)
{
	if (row->raw.running_ns >= row->raw.enabled_ns)
		return 100;
	return op_percent(row->raw.running_ns, row->raw.enabled_ns);
}

double op_row_in_units(const struct op_count_row *row)
{
	double scale = row->event->setup.scale;

	return (double)row->count * (scale > 0 ? scale : 1);
}
