/* Writes each block as a line of JSON. doc/formats.md has the schema; only add fields to it. */
#include <inttypes.h>

#include "daemon/ocount/output.h"
#include "libutil/json.h"
#include "libutil/units.h"

enum { FORMAT_VERSION = 1 };

static void put_target(struct op_buffer *out, const struct op_count_target *target)
{
	static const char *const kinds[] = {
		[OP_COUNT_COMMAND] = "command", [OP_COUNT_SYSTEM] = "system",
		[OP_COUNT_CPUS] = "cpus",	[OP_COUNT_PROCESSES] = "processes",
		[OP_COUNT_THREADS] = "threads",
	};

	op_json_open(out, "target", '{');
	op_json_string(out, "kind", kinds[target->kind]);
	if (target->kind == OP_COUNT_COMMAND) {
		op_json_string(out, "path", target->path);
		op_json_strings(out, "command", &target->command);
	} else if (op_count_target_is_cpus(target)) {
		op_json_integers(out, "ids", cpu, &target->cpus, *cpu);
	} else {
		op_json_integers(out, "ids", task, &target->tasks, *task);
	}
	op_json_close(out, '}');
}

static void put_site(struct op_buffer *out, const struct op_tally *tally, int site)
{
	if (tally->separated)
		op_json_integer(out, tally->per_cpu ? "cpu" : "tid", site);
}

static void put_row(struct op_buffer *out, const struct op_tally *tally,
		    const struct op_count_row *row)
{
	const struct op_event *event = row->event;
	bool both_levels = op_count_ignores_levels(event);

	op_json_open(out, NULL, '{');
	op_json_string(out, "event", row->label);
	put_site(out, tally, row->site);
	if (row->counted)
		op_json_count(out, "count", row->count);
	else
		op_json_null(out, "count");
	op_json_flag(out, "scaled", row->scaled);
	op_json_number(out, "percent_counted", row->counted ? op_row_percent_counted(row) : 0);
	op_json_count(out, "raw_count", row->raw.value);
	op_json_count(out, "enabled_ns", row->raw.enabled_ns);
	op_json_count(out, "running_ns", row->raw.running_ns);
	op_json_flag(out, "kernel", both_levels || event->kernel);
	op_json_flag(out, "user", both_levels || event->user);
	if (row->encoding->scope != OP_ALL_CORES)
		op_json_string(out, "pmu", row->encoding->pmu);
	if (event->replaced_name)
		op_json_string(out, "replaces", event->replaced_name);
	if (event->setup.unit && row->counted) {
		op_json_number(out, "value", op_row_in_units(row));
		op_json_string(out, "unit", event->setup.unit);
	}
	op_json_close(out, '}');
}

static void put_ratio(struct op_buffer *out, const struct op_tally *tally,
		      const struct op_count_ratio *ratio)
{
	const struct op_count_row *numerator = &tally->rows.items[ratio->numerator];

	op_json_open(out, NULL, '{');
	op_json_string(out, "kind", ratio->kind == OP_MISS_RATE ? "miss_rate" : "ipc");
	put_site(out, tally, numerator->site);
	op_json_string(out, "numerator", numerator->label);
	op_json_string(out, "denominator", tally->rows.items[ratio->denominator].label);
	op_json_number(out, "value", ratio->value);
	op_json_close(out, '}');
}

/* Seconds since the epoch with three decimals, which is more digits than op_json_number keeps. */
static void put_time(struct op_buffer *out, uint64_t time_ns)
{
	op_json_key(out, "time");
	op_buffer_printf(out, "%" PRIu64 ".%03" PRIu64, time_ns / OP_SECOND,
			 time_ns % OP_SECOND / OP_MILLISECOND);
}

void op_format_counts_as_json(struct op_buffer *out, const struct op_count_block *block)
{
	const struct op_tally *tally = block->tally;

	op_json_open(out, NULL, '{');
	op_json_string(out, "format", "opscope-counts");
	op_json_count(out, "version", FORMAT_VERSION);
	put_target(out, block->target);
	put_time(out, block->ended_at);
	op_json_count(out, "elapsed_ns", block->elapsed_ns);

	op_json_open(out, "counts", '[');
	op_each (row, &tally->rows)
		put_row(out, tally, row);
	op_json_close(out, ']');

	op_json_open(out, "ratios", '[');
	op_each (ratio, &tally->ratios)
		put_ratio(out, tally, ratio);
	op_json_close(out, ']');

	op_json_open(out, "notices", '[');
	op_each (notice, block->notices)
		op_json_string(out, NULL, notice->text);
	op_json_close(out, ']');

	op_json_close(out, '}');
	op_buffer_printf(out, "\n");
}
