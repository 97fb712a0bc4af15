/* One line for each block. doc/counting.md gives the shape, which may only grow. */
#include <inttypes.h>

#include "daemon/ocount/output.h"
#include "libutil/json.h"
#include "libutil/units.h"

enum { FORMAT_VERSION = 1 };

/* A comma, unless this is the first item of its array. */
static void begin_item(struct op_buffer *out)
{
	if (out->items[out->count - 1] != '[')
		op_buffer_printf(out, ",");
}

static void put_text_member(struct op_buffer *out, const char *name, const char *text)
{
	op_buffer_printf(out, ",\"%s\":", name);
	op_json_put_string(out, text);
}

static void put_number_member(struct op_buffer *out, const char *name, double value)
{
	op_buffer_printf(out, ",\"%s\":", name);
	op_json_put_number(out, value);
}

static void put_ids(struct op_buffer *out, const int *ids, size_t count)
{
	op_buffer_printf(out, ",\"ids\":[");
	for (size_t i = 0; i < count; i++)
		op_buffer_printf(out, "%s%d", i ? "," : "", ids[i]);
	op_buffer_printf(out, "]");
}

static void put_target(struct op_buffer *out, const struct op_count_target *target)
{
	static const char *const kinds[] = {
		[OP_COUNT_COMMAND] = "command", [OP_COUNT_SYSTEM] = "system",
		[OP_COUNT_CPUS] = "cpus",	[OP_COUNT_PROCESSES] = "processes",
		[OP_COUNT_THREADS] = "threads",
	};

	op_buffer_printf(out, ",\"target\":{\"kind\":\"%s\"", kinds[target->kind]);
	if (target->kind == OP_COUNT_COMMAND) {
		put_text_member(out, "path", target->path);
		op_buffer_printf(out, ",\"command\":[");
		op_each (word, &target->command) {
			begin_item(out);
			op_json_put_string(out, *word);
		}
		op_buffer_printf(out, "]");
	} else if (op_count_target_is_cpus(target)) {
		put_ids(out, target->cpus.items, target->cpus.count);
	} else {
		put_ids(out, target->tasks.items, target->tasks.count);
	}
	op_buffer_printf(out, "}");
}

static void put_site(struct op_buffer *out, const struct op_tally *tally, int site)
{
	if (tally->separated)
		op_buffer_printf(out, ",\"%s\":%d", tally->per_cpu ? "cpu" : "tid", site);
}

static void put_row(struct op_buffer *out, const struct op_tally *tally,
		    const struct op_count_row *row)
{
	const struct op_event *event = row->event;
	bool both_levels = op_count_ignores_levels(event);

	op_buffer_printf(out, "{\"event\":");
	op_json_put_string(out, row->label);
	put_site(out, tally, row->site);
	if (row->counted)
		op_buffer_printf(out, ",\"count\":%" PRIu64, row->count);
	else
		op_buffer_printf(out, ",\"count\":null");
	op_buffer_printf(out, ",\"scaled\":%s", op_json_bool(row->scaled));
	put_number_member(out, "percent_counted", row->counted ? op_row_percent_counted(row) : 0);
	op_buffer_printf(out,
			 ",\"raw_count\":%" PRIu64 ",\"enabled_ns\":%" PRIu64
			 ",\"running_ns\":%" PRIu64,
			 row->raw.value, row->raw.enabled_ns, row->raw.running_ns);
	op_buffer_printf(out, ",\"kernel\":%s,\"user\":%s",
			 op_json_bool(both_levels || event->kernel),
			 op_json_bool(both_levels || event->user));
	if (row->encoding->scope != OP_ALL_CORES)
		put_text_member(out, "pmu", row->encoding->pmu);
	if (event->replaced_name)
		put_text_member(out, "replaces", event->replaced_name);
	if (event->setup.unit && row->counted) {
		put_number_member(out, "value", op_row_in_units(row));
		put_text_member(out, "unit", event->setup.unit);
	}
	op_buffer_printf(out, "}");
}

static void put_ratio(struct op_buffer *out, const struct op_tally *tally,
		      const struct op_count_ratio *ratio)
{
	const struct op_count_row *above = &tally->rows.items[ratio->numerator];

	op_buffer_printf(out, "{\"kind\":\"%s\"",
			 ratio->kind == OP_MISS_RATE ? "miss_rate" : "ipc");
	put_site(out, tally, above->site);
	put_text_member(out, "numerator", above->label);
	put_text_member(out, "denominator", tally->rows.items[ratio->denominator].label);
	put_number_member(out, "value", ratio->value);
	op_buffer_printf(out, "}");
}

void op_format_counts_as_json(struct op_buffer *out, const struct op_count_block *block)
{
	const struct op_tally *tally = block->tally;

	op_buffer_printf(out, "{\"format\":\"opscope-counts\",\"version\":%d", FORMAT_VERSION);
	put_target(out, block->target);
	op_buffer_printf(out, ",\"time\":%" PRIu64 ".%03" PRIu64 ",\"elapsed_ns\":%" PRIu64,
			 block->ended_at / OP_SECOND, block->ended_at % OP_SECOND / OP_MILLISECOND,
			 block->elapsed_ns);
	op_buffer_printf(out, ",\"counts\":[");
	op_each (row, &tally->rows) {
		begin_item(out);
		put_row(out, tally, row);
	}
	op_buffer_printf(out, "],\"ratios\":[");
	op_each (ratio, &tally->ratios) {
		begin_item(out);
		put_ratio(out, tally, ratio);
	}
	op_buffer_printf(out, "],\"notices\":[");
	op_each (notice, block->notices) {
		begin_item(out);
		op_json_put_string(out, notice->text);
	}
	op_buffer_printf(out, "]}\n");
}
