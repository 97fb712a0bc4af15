#include "pp/view/text/time_columns.h"

#include <math.h>

#include "libutil/escape.h"

enum { SECONDS_WIDTH = 9, EVENTS_WIDTH = 15, PERCENT_WIDTH = 8, VERDICT_WIDTH = 9, GAP = 2 };

static const struct op_event *event_of(const struct op_time_judge *judge)
{
	return &op_side_event(judge->profile, OP_NEW, judge->column)->event;
}

static void print_range(const struct op_time_judge *judge, const struct op_amount *totals,
			enum op_side side, FILE *out)
{
	const struct op_baseline *baseline = &judge->profile->baseline;
	double least = INFINITY;
	double most = 0;

	if (op_side_provenance(judge->profile, side)->runs.count < 2)
		return;
	for (size_t i = 0; i < baseline->runs.count; i++) {
		if (baseline->runs.items[i].side != side || baseline->runs.items[i].size <= 0)
			continue;
		least = fmin(least, op_time_in_run(judge->profile, totals, i));
		most = fmax(most, op_time_in_run(judge->profile, totals, i));
	}
	fprintf(out, "     Its runs range from %s to %s.\n",
		op_show_weight(event_of(judge), least).text,
		op_show_weight(event_of(judge), most).text);
}

static void print_measure(const struct op_event *event, const struct op_view_options *options,
			  FILE *out)
{
	if (op_event_is_wall_time(event)) {
		fputs("Wall time, added up over threads", out);
	} else if (op_event_is_clock(event)) {
		fputs("CPU time", out);
	} else {
		fputs("Time is counted in ", out);
		op_print_escaped(out, event->name);
		fputs(" events", out);
	}
	fputs(options->inclusive ? ", with callees. " : ". ", out);
}

void op_print_time_preamble(const struct op_time_judge *judge, const struct op_amount *totals,
			    const struct op_view_options *options, FILE *out)
{
	auto_free char *scaling = op_describe_scaling(judge->profile);

	for (int side = OP_OLD; side >= OP_NEW; side--) {
		auto_free char *description = op_describe_side(judge->profile, side);

		fputs(side == OP_OLD ? "Old: " : "New: ", out);
		op_print_escaped(out, description);
		fputc('\n', out);
		print_range(judge, totals, side, out);
	}
	print_measure(event_of(judge), options, out);
	fprintf(out, "%s\n%s\n", scaling,
		judge->freedom ? "Noise is how far sampling and the spread between runs can go." :
				 "Noise is how far sampling can go. Several runs would show their "
				 "spread too.");
}

static void print_right(struct op_text_line *line, const char *text, int width)
{
	auto_free char *padded = op_format("%*s", width, text);

	op_text_line_cell(line, padded, strlen(padded) + GAP);
}

void op_print_time_headings(const struct op_time_judge *judge, struct op_text_line *line)
{
	bool is_clock = op_event_is_clock(event_of(judge));
	int width = is_clock ? SECONDS_WIDTH : EVENTS_WIDTH;

	print_right(line, is_clock ? "old s" : "old", width);
	print_right(line, is_clock ? "new s" : "new", width);
	print_right(line, is_clock ? "change s" : "change", width);
	print_right(line, "change %", PERCENT_WIDTH);
	print_right(line, "noise %", PERCENT_WIDTH);
	op_text_line_cell(line, "verdict", VERDICT_WIDTH);
}

static void print_time(const struct op_time_judge *judge, struct op_text_line *line, double time,
		       bool has_sign)
{
	bool is_clock = op_event_is_clock(event_of(judge));
	auto_free char *text = op_format(has_sign ? "%+.*f" : "%.*f", is_clock ? 3 : 0,
					 is_clock ? time / OP_SECOND : time);

	print_right(line, text, is_clock ? SECONDS_WIDTH : EVENTS_WIDTH);
}

static void print_percent(struct op_text_line *line, double percent, bool has_sign)
{
	auto_free char *text = op_format(has_sign ? "%+.1f" : "%.1f", percent);

	print_right(line, isfinite(percent) ? text : "-", PERCENT_WIDTH);
}

void op_print_time_columns(const struct op_time_judge *judge, const struct op_amount *amounts,
			   struct op_text_line *line)
{
	struct op_time_change change = op_time_change_in(judge, amounts);
	double old = change.times[OP_OLD];

	print_time(judge, line, old, false);
	print_time(judge, line, change.times[OP_NEW], false);
	print_time(judge, line, change.change, true);
	print_percent(line, change.percent, true);
	print_percent(line, old > 0 ? 100 * change.noise / old : INFINITY, false);
	op_text_line_cell(line, op_time_verdict(judge, &change), VERDICT_WIDTH);
}
