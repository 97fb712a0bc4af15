#include "pp/model/comparison.h"

#include "libutil/units.h"

/*
 * Pairing halves the degrees of freedom. With fewer pairs than this, that costs more than it gains.
 */
enum { FEWEST_PAIRS = 8 };

const struct op_provenance *op_side_provenance(const struct op_profile *profile, enum op_side side)
{
	return side == OP_OLD ? &profile->baseline.provenance : &profile->provenance;
}

const struct op_profile_event *op_side_event(const struct op_profile *profile, enum op_side side,
					     size_t column)
{
	const struct op_baseline *baseline = &profile->baseline;

	return side == OP_OLD ? &baseline->events.items[baseline->columns.items[column].event] :
				&profile->events.items[profile->columns.items[column].event];
}

static struct op_amount side_total(const struct op_profile *profile, enum op_side side,
				   size_t column)
{
	return side == OP_OLD ? profile->baseline.columns.items[column].total :
				profile->columns.items[column].total;
}

uint64_t op_side_length(const struct op_profile *profile, enum op_side side)
{
	return op_sampled_length(op_side_provenance(profile, side));
}

bool op_side_has_failed(const struct op_profile *profile, enum op_side side)
{
	op_each (run, &op_side_provenance(profile, side)->runs) {
		if (run->has_failed)
			return true;
	}
	return false;
}

static bool has_run_of(const struct op_profile *profile, enum op_run_kind kind)
{
	for (enum op_side side = OP_NEW; side < OP_SIDES; side++) {
		const struct op_provenance *provenance = op_side_provenance(profile, side);

		op_each (run, &provenance->runs) {
			if (kind ==
			    (op_spec_has_times(provenance->spec) ? OP_RUN_OF_A_SPAN : run->kind))
				return true;
		}
	}
	return false;
}

static bool has_lengths(const struct op_profile *profile)
{
	return op_side_length(profile, OP_OLD) && op_side_length(profile, OP_NEW);
}

static enum op_basis usual_basis(const struct op_profile *profile)
{
	return has_run_of(profile, OP_RUN_OF_A_SPAN) && has_lengths(profile) ? OP_PER_TIME :
									       OP_PER_RUN;
}

static int compare_starts(const void *left, const void *right)
{
	const struct op_compared_run *const *a = left;
	const struct op_compared_run *const *b = right;

	return OP_COMPARE((*a)->start_ns, (*b)->start_ns);
}

/*
 * Pairs up the runs if the sides took turns: in time order, each two runs are one from each side.
 */
static void find_pairs(struct op_baseline *baseline)
{
	size_t count = baseline->runs.count;
	auto_free const struct op_compared_run **in_order = op_alloc(count, sizeof(void *));

	for (size_t i = 0; i < count; i++)
		in_order[i] = &baseline->runs.items[i];
	qsort(in_order, count, sizeof(void *), compare_starts);
	for (size_t i = 0; i + 1 < count && in_order[i]->side != in_order[i + 1]->side; i += 2) {
		struct op_run_pair *pair = op_vector_add(&baseline->pairs);

		for (size_t j = i; j <= i + 1; j++)
			pair->runs[in_order[j]->side] =
				(size_t)(in_order[j] - baseline->runs.items);
	}
	if (2 * baseline->pairs.count < count || baseline->pairs.count < FEWEST_PAIRS)
		baseline->pairs.count = 0;
}

void op_choose_basis(struct op_profile *profile, enum op_basis wanted)
{
	struct op_baseline *baseline = &profile->baseline;
	double unit = (double)(op_side_length(profile, OP_NEW) ?: 1);

	baseline->basis = wanted ?: usual_basis(profile);
	baseline->is_basis_a_guess =
		!wanted && baseline->basis == OP_PER_RUN && has_run_of(profile, OP_RUN_OF_A_PART);
	for (enum op_side side = OP_NEW; side < OP_SIDES; side++) {
		op_each (run, &op_side_provenance(profile, side)->runs) {
			struct op_compared_run *added = op_vector_add(&baseline->runs);

			added->side = side;
			added->start_ns = run->start_ns;
			added->size =
				baseline->basis == OP_PER_RUN ? 1 : (double)run->length_ns / unit;
		}
	}
	if (baseline->basis == OP_PER_RUN)
		find_pairs(baseline);
}

double op_side_scale(const struct op_profile *profile, enum op_side side)
{
	double size = 0;

	op_each (run, &profile->baseline.runs)
		size += run->side == side ? run->size : 0;
	return size > 0 ? 1 / size : 1;
}

double op_compared_scale(const struct op_profile *profile, enum op_comparison by, enum op_side side,
			 size_t column)
{
	if (by == OP_COMPARE_TIMES)
		return op_side_scale(profile, side);
	if (side == OP_NEW)
		return 1;
	return (double)side_total(profile, OP_NEW, column).weight /
	       (double)(side_total(profile, side, column).weight ?: 1);
}

/*
 * All rates of an event share a column. So an event that one run sampled at two rates would count
 * twice.
 */
static bool has_event_twice(const struct op_profile *profile, enum op_side side)
{
	size_t events = 0;

	op_each (event, &profile->events)
		events += side == OP_NEW && event->is_selected;
	op_each (event, &profile->baseline.events)
		events += side == OP_OLD && event->is_selected;
	op_each (run, &op_side_provenance(profile, side)->runs) {
		if (run->selected_events > events)
			return true;
	}
	return false;
}

const char *op_why_no_times(const struct op_profile *profile, size_t column)
{
	const struct op_event *before = &op_side_event(profile, OP_OLD, column)->event;
	const struct op_event *now = &op_side_event(profile, OP_NEW, column)->event;
	bool is_same_event = op_event_names_match(before->name, now->name) &&
			     before->unit_mask == now->unit_mask;

	if (op_event_is_wall_time(before) != op_event_is_wall_time(now))
		return "only one side has wall time; record both with --wall, or neither";
	if (!is_same_event && !(op_event_is_clock(before) && op_event_is_clock(now)))
		return "the two sides count different events; record both with the same one";
	if (has_event_twice(profile, OP_OLD) || has_event_twice(profile, OP_NEW))
		return "a run has one event at two rates; choose one with count:N";
	if (profile->baseline.basis == OP_PER_TIME && !has_lengths(profile))
		return "OProfile's recordings do not say how long they are; leave out --per=time";
	return NULL;
}

static const struct op_run *last_run(const struct op_provenance *provenance)
{
	if (!provenance->runs.count)
		return NULL;

	struct op_read_run_key key = provenance->runs.items[provenance->runs.count - 1].key;

	return op_manifest_run(provenance->recordings.items[key.recording].manifest, key.number);
}

char *op_describe_side(const struct op_profile *profile, enum op_side side)
{
	const struct op_provenance *provenance = op_side_provenance(profile, side);
	const struct op_run *run = last_run(provenance);
	const char *scope = provenance->recordings.items[0].scope;
	uint64_t length = op_side_length(profile, side);
	size_t runs = provenance->runs.count;
	auto_buffer struct op_buffer text = { 0 };
	uint64_t samples = 0;

	for (size_t column = 0; column < profile->columns.count; column++)
		samples += side_total(profile, side, column).count;
	if (scope)
		op_buffer_printf(&text, "%s", scope);
	else
		op_buffer_printf(&text, "%zu %s", runs, op_plural(runs, "run", "runs"));
	if (length)
		op_buffer_printf(&text, ", %s%s", op_show_time(length).text,
				 runs > 1 || scope ? " in all" : "");
	op_buffer_printf(&text, ", %s, from %s", op_show_samples(samples).text,
			 op_show_date(provenance->start_ns).text);
	if (run && !scope && *run->command_line)
		op_buffer_printf(&text, ": %s", run->command_line);
	return op_strdup(op_buffer_text(&text));
}

char *op_describe_scaling(const struct op_profile *profile)
{
	if (profile->baseline.basis == OP_PER_TIME)
		return op_format("The old side is scaled to the length of the new, %s.",
				 op_show_time(op_side_length(profile, OP_NEW)).text);
	return op_strdup(profile->baseline.runs.count > OP_SIDES ?
				 "Times are the mean for one run." :
				 "Times are for one run, and not scaled.");
}
