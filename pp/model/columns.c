#include "pp/model/columns.h"

#include <inttypes.h>

enum { MAX_COLUMNS = 1024, VALUES_SHOWN = 6 };

/* The value of samples that were not separated along an axis. No real id can equal it. */
#define NO_VALUE INT64_MIN

struct axis_value {
	int64_t key;
	struct op_column column;
};

struct axis_values {
	OP_TABLE(struct axis_value) table;
};

const char *op_axis_name(enum op_axis axis)
{
	static const char *const names[OP_AXES] = { "event", "tgid", "tid", "cpu" };

	return names[axis];
}

uint64_t op_mean_period(const struct op_profile_event *event)
{
	if (!event->event.frequency || !event->selected.count)
		return event->event.period;
	return event->selected.weight / event->selected.count;
}

char *op_column_title(const struct op_profile *profile, enum op_axis axis,
		      const struct op_column *column)
{
	const struct op_profile_event *event = &profile->events.items[column->event];

	if (axis == OP_AXIS_EVENT)
		return op_format("%s:%" PRIu64, event->event.name, op_mean_period(event));
	if (!column->has_value)
		return op_format("%s:all", op_axis_name(axis));
	return op_format("%s:%d", op_axis_name(axis), column->value);
}

static int64_t value_on(enum op_axis axis, const struct op_origin_key *origin)
{
	switch (axis) {
	case OP_AXIS_EVENT:
		return origin->event;
	case OP_AXIS_CPU:
		return origin->flags & OP_CONTEXT_HAS_CPU ? origin->cpu : NO_VALUE;
	default:
		if (!(origin->flags & OP_CONTEXT_HAS_THREAD))
			return NO_VALUE;
		return axis == OP_AXIS_TID ? origin->tid : origin->tgid;
	}
}

static struct op_column *column_on(struct axis_values *values, enum op_axis axis,
				   const struct op_origin_key *origin)
{
	int64_t value = value_on(axis, origin);
	struct op_column *column = &op_table_get(&values->table, &value)->column;

	column->event = origin->event;
	column->has_value = value != NO_VALUE;
	column->value = (int32_t)value;
	return column;
}

static char *list_values(const struct op_profile *profile, enum op_axis axis,
			 const struct axis_values *values)
{
	auto_words struct op_words titles = { 0 };

	for (size_t i = 0; i < OP_MIN(values->table.count, (size_t)VALUES_SHOWN); i++)
		op_vector_push(&titles,
			       op_column_title(profile, axis, &values->table.items[i].column));
	if (values->table.count > VALUES_SHOWN)
		op_words_add(&titles, "...");
	return op_words_join(&titles, ", ");
}

static int choose_axis(struct op_profile *profile, const struct axis_values values[OP_AXES],
		       bool threads_are_processes, struct op_error *err)
{
	bool chosen = false;

	for (enum op_axis axis = 0; axis < OP_AXES; axis++) {
		if (values[axis].table.count < 2 || (axis == OP_AXIS_TGID && threads_are_processes))
			continue;
		if (chosen) {
			auto_free char *first =
				list_values(profile, profile->axis, &values[profile->axis]);
			auto_free char *second = list_values(profile, axis, &values[axis]);
			const char *name = op_axis_name(axis);

			return op_fail(err,
				       "the samples differ both in %s (%s) and in %s (%s), and "
				       "only one can be shown side by side; choose with %s: or "
				       "%s:, or add up with --merge=%s",
				       op_axis_name(profile->axis), first, name, second,
				       op_axis_name(profile->axis), name,
				       axis == OP_AXIS_TID && threads_are_processes ? "tgid" :
										      name);
		}
		profile->axis = axis;
		chosen = true;
	}
	if (values[profile->axis].table.count > MAX_COLUMNS)
		return op_fail(
			err,
			"%zu columns are too many (the limit is %d); choose with %s:, or add up "
			"with --merge=%s",
			values[profile->axis].table.count, MAX_COLUMNS, op_axis_name(profile->axis),
			profile->axis == OP_AXIS_CPU ? "cpu" : "tgid");
	return 0;
}

static int compare_columns(const void *left, const void *right, void *context)
{
	const struct op_profile *profile = context;
	const struct op_column *a = left;
	const struct op_column *b = right;

	if (a->event != b->event)
		return op_event_compare(&profile->events.items[a->event].event,
					&profile->events.items[b->event].event);
	return a->has_value != b->has_value ? OP_COMPARE(a->has_value, b->has_value) :
					      OP_COMPARE(a->value, b->value);
}

static void number_columns(struct op_profile *profile, const struct axis_values *values)
{
	op_each (value, &values->table)
		op_vector_push(&profile->columns, value->column);
	op_vector_sort_with(&profile->columns, compare_columns, profile);
	op_each (origin, &profile->origins) {
		int64_t value = value_on(profile->axis, &origin->key);

		op_each (column, &profile->columns) {
			if (value == (column->has_value ? column->value : NO_VALUE))
				origin->column = (uint32_t)(column - profile->columns.items);
		}
	}
}

static void drop_arcs_without_a_column(struct op_profile *profile, struct axis_values *values)
{
	size_t kept = 0;

	op_each (arc, &profile->arcs) {
		int64_t value = value_on(profile->axis, &op_sample_origin(profile, arc)->key);

		if (op_table_find(&values->table, &value))
			profile->arcs.items[kept++] = *arc;
	}
	profile->arcs.count = kept;
}

static int assign_by_any_one(struct op_profile *profile, struct op_error *err)
{
	struct axis_values values[OP_AXES] = { 0 };
	auto_free struct op_amount *totals = op_alloc(profile->origins.count, sizeof(*totals));
	bool threads_are_processes = true;

	op_each (sample, &profile->samples)
		op_amount_add(&totals[sample->key.origin], sample->amount);
	for (size_t i = 0; i < profile->origins.count; i++) {
		const struct op_origin_key *origin = &profile->origins.items[i].key;

		if (!totals[i].count)
			continue;
		threads_are_processes &= origin->tid == origin->tgid;
		for (enum op_axis axis = 0; axis < OP_AXES; axis++)
			op_amount_add(&column_on(&values[axis], axis, origin)->total, totals[i]);
	}

	int result = choose_axis(profile, values, threads_are_processes, err);

	if (result == 0) {
		number_columns(profile, &values[profile->axis]);
		drop_arcs_without_a_column(profile, &values[profile->axis]);
	}
	for (enum op_axis axis = 0; axis < OP_AXES; axis++)
		op_table_deinit(&values[axis].table);
	return result;
}

static struct op_column column_for(const struct op_origin_key *origin, bool by_cpu)
{
	bool has_cpu = by_cpu && (origin->flags & OP_CONTEXT_HAS_CPU);

	return (struct op_column){ .event = origin->event,
				   .has_value = has_cpu,
				   .value = has_cpu ? origin->cpu : 0 };
}

/* Returns the column's index, or the number of columns if it is not there. */
static uint32_t find_column(struct op_profile *profile, struct op_column wanted)
{
	uint32_t index = 0;

	while (index < profile->columns.count &&
	       (profile->columns.items[index].event != wanted.event ||
		compare_columns(&profile->columns.items[index], &wanted, profile) != 0))
		index++;
	return index;
}

static void assign_by_event(struct op_profile *profile, bool by_cpu)
{
	auto_free bool *has_samples = op_alloc(profile->origins.count, sizeof(*has_samples));
	size_t kept = 0;

	op_each (sample, &profile->samples)
		has_samples[sample->key.origin] = true;
	for (size_t i = 0; i < profile->origins.count; i++) {
		struct op_column column = column_for(&profile->origins.items[i].key, by_cpu);

		if (has_samples[i] && find_column(profile, column) == profile->columns.count)
			op_vector_push(&profile->columns, column);
	}
	op_vector_sort_with(&profile->columns, compare_columns, profile);
	op_each (arc, &profile->arcs) {
		if (find_column(profile, column_for(&op_sample_origin(profile, arc)->key, by_cpu)) <
		    profile->columns.count)
			profile->arcs.items[kept++] = *arc;
	}
	profile->arcs.count = kept;
	op_each (origin, &profile->origins) {
		uint32_t column = find_column(profile, column_for(&origin->key, by_cpu));

		origin->column = column < profile->columns.count ? column : 0;
	}
	op_add_up_columns(profile);
}

int op_assign_columns(struct op_profile *profile, enum op_column_rule rule, struct op_error *err)
{
	if (rule == OP_COLUMNS_BY_ANY_ONE)
		return assign_by_any_one(profile, err);
	assign_by_event(profile, rule == OP_COLUMNS_BY_EVENT_AND_CPU);
	return 0;
}

void op_add_up_columns(struct op_profile *profile)
{
	size_t columns = profile->columns.count;
	auto_free struct op_amount *totals = op_alloc(op_profile_width(profile), sizeof(*totals));

	op_each (sample, &profile->samples)
		op_amount_add(&totals[op_sample_origin(profile, sample)->column], sample->amount);
	for (size_t i = 0; i < columns; i++)
		profile->columns.items[i].total = totals[i];
	for (size_t i = 0; i < profile->baseline.columns.count; i++)
		profile->baseline.columns.items[i].total = totals[columns + i];
}

size_t op_main_column(const struct op_profile *profile)
{
	for (size_t i = 0; i < profile->columns.count; i++) {
		const struct op_event *event =
			&profile->events.items[profile->columns.items[i].event].event;

		if (op_event_measures_time(event))
			return i;
	}
	return 0;
}

void op_name_event_columns(const struct op_profile *profile, struct op_words *names)
{
	op_each (column, &profile->columns) {
		const char *name = profile->events.items[column->event].event.name;

		op_vector_push(names, op_words_contain(names, name) ?
					      op_format("%s.%zu", name, names->count + 1) :
					      op_strdup(name));
	}
}

const char *op_weight_unit(const struct op_event *event)
{
	return op_event_is_clock(event) ? "nanoseconds" : "count";
}
