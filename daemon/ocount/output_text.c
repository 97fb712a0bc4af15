/* OProfile's table and CSV. */
#include <inttypes.h>

#include "daemon/ocount/output.h"
#include "libutil/escape.h"
#include "libutil/units.h"

#define NOT_COUNTED "Event not counted"
#define TENTH (OP_SECOND / 10)

enum { LABEL_MARGIN = 9, SITE_WIDTH = 10, COUNT_WIDTH = 25 };

static void put_duration(struct op_buffer *out, uint64_t ns)
{
	uint64_t tenths = (ns + TENTH / 2) / TENTH;
	uint64_t seconds = (ns + OP_SECOND / 2) / OP_SECOND;

	if (ns < OP_SECOND)
		op_buffer_printf(out, "%" PRIu64 " nanoseconds", ns);
	else if (tenths < OP_MINUTE / TENTH)
		op_buffer_printf(out, "%" PRIu64 ".%" PRIu64 " seconds", tenths / 10, tenths % 10);
	else
		op_buffer_printf(out, " %" PRIu64 " minute%s and %" PRIu64 " seconds", seconds / 60,
				 seconds / 60 == 1 ? "" : "s", seconds % 60);
}

static void put_timestamp(struct op_buffer *out, const char *prefix,
			  const struct op_count_block *block)
{
	op_buffer_printf(out, "%s%" PRIu64, prefix, block->ended_at / OP_SECOND);
	if (block->interval_ns % OP_SECOND)
		op_buffer_printf(out, ".%" PRIu64, block->ended_at % OP_SECOND / TENTH);
	op_buffer_printf(out, "\n");
}

static const char *describe_target(const struct op_count_target *target)
{
	static const char *const names[] = {
		[OP_COUNT_SYSTEM] = "the whole system",
		[OP_COUNT_CPUS] = "the specified CPU(s)",
		[OP_COUNT_PROCESSES] = "the specified process(es)",
		[OP_COUNT_THREADS] = "the specified thread(s)",
	};

	return names[target->kind] ?: target->path;
}

/* As in OProfile, the colons before the unit mask and the flags do not widen the column. */
static size_t label_width(const struct op_tally *tally)
{
	size_t widest = 0;

	op_each (row, &tally->rows) {
		auto_buffer struct op_buffer shown = { 0 };
		size_t colons = 0;

		op_escape_for_terminal(&shown, row->label);
		op_each (letter, &shown)
			colons += *letter == ':';
		widest = OP_MAX(widest, shown.count + LABEL_MARGIN - OP_MIN(colons, 2));
	}
	return widest;
}

static void put_percent(struct op_buffer *out, const struct op_count_row *row)
{
	if (row->counted)
		op_buffer_printf(out, "%.2f\n", op_row_percent_counted(row));
	else
		op_buffer_printf(out, NOT_COUNTED "\n");
}

static void put_table(struct op_buffer *out, const struct op_tally *tally)
{
	int width = (int)label_width(tally);

	op_buffer_printf(out, "\t%-*s", width, "Event");
	if (tally->separated)
		op_buffer_printf(out, "%-*s", SITE_WIDTH, tally->per_cpu ? "CPU" : "Task ID");
	op_buffer_printf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
	op_each (row, &tally->rows) {
		auto_buffer struct op_buffer label = { 0 };

		op_escape_for_terminal(&label, row->label);
		op_buffer_printf(out, "\t%-*s", width, op_buffer_text(&label));
		if (tally->separated)
			op_buffer_printf(out, "%-*d", SITE_WIDTH, row->site);
		op_buffer_printf(out, "%-*s ", COUNT_WIDTH - 1,
				 row->counted ? op_show_count(row->count).text : "-");
		put_percent(out, row);
	}
}

static void put_figure(struct op_buffer *out, const struct op_tally *tally, int site,
		       const char *text)
{
	op_buffer_printf(out, "\t");
	if (tally->separated)
		op_buffer_printf(out, "%s %d: ", tally->per_cpu ? "CPU" : "Task", site);
	op_escape_for_terminal(out, text);
	op_buffer_printf(out, "\n");
}

static char *describe_ratio(const struct op_tally *tally, const struct op_count_ratio *ratio)
{
	const char *numerator = tally->rows.items[ratio->numerator].label;
	const char *denominator = tally->rows.items[ratio->denominator].label;

	if (ratio->kind == OP_MISS_RATE)
		return op_format("%.2f%% miss rate (%s / %s)", 100 * ratio->value, numerator,
				 denominator);
	return op_format("%.2f instructions per cycle (%s / %s)", ratio->value, numerator,
			 denominator);
}

static void put_derived_figures(struct op_buffer *out, const struct op_tally *tally)
{
	auto_buffer struct op_buffer figures = { 0 };

	op_each (ratio, &tally->ratios) {
		auto_free char *text = describe_ratio(tally, ratio);

		put_figure(&figures, tally, tally->rows.items[ratio->numerator].site, text);
	}
	op_each (row, &tally->rows) {
		const struct op_event_setup *setup = &row->event->setup;

		if (!row->counted || !setup->unit)
			continue;

		auto_free char *text =
			op_format("%.2f %s (%s)", op_row_in_units(row), setup->unit, row->label);

		put_figure(&figures, tally, row->site, text);
	}
	if (figures.count)
		op_buffer_printf(out, "\n%s", op_buffer_text(&figures));
}

void op_format_counts_as_table(struct op_buffer *out, const struct op_count_block *block)
{
	if (block->interval_ns) {
		put_timestamp(out, "\nCurrent time (seconds since epoch): ", block);
	} else {
		op_buffer_printf(out, "\nEvents were actively counted for ");
		put_duration(out, block->elapsed_ns);
		op_buffer_printf(out, ".\n");
	}
	op_buffer_printf(out, "Event counts (%s) for ", block->tally->scaled ? "scaled" : "actual");
	op_escape_for_terminal(out, describe_target(block->target));
	op_buffer_printf(out, ":\n");
	put_table(out, block->tally);
	put_derived_figures(out, block->tally);
}

/* A label such as cpu/event=0x3c,umask=0/ needs quotes. */
static void put_csv_field(struct op_buffer *out, const char *text)
{
	auto_buffer struct op_buffer shown = { 0 };
	const char *quote = strpbrk(text, ",\"") ? "\"" : "";

	op_escape_for_terminal(&shown, text);
	op_buffer_printf(out, "%s", quote);
	op_each (letter, &shown) {
		if (*letter == '"')
			op_buffer_append(out, letter, 1);
		op_buffer_append(out, letter, 1);
	}
	op_buffer_printf(out, "%s,", quote);
}

void op_format_counts_as_csv(struct op_buffer *out, const struct op_count_block *block)
{
	op_buffer_printf(out, "\n");
	if (block->interval_ns)
		put_timestamp(out, "timestamp,", block);
	op_each (row, &block->tally->rows) {
		if (block->tally->separated)
			op_buffer_printf(out, "%d,", row->site);
		put_csv_field(out, row->label);
		if (row->counted)
			op_buffer_printf(out, "%" PRIu64, row->count);
		op_buffer_printf(out, ",");
		put_percent(out, row);
	}
}
