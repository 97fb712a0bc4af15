#include "pp/view/layout.h"

#include <inttypes.h>

#include "libutil/file.h"
#include "pp/columns.h"

struct op_shown op_show_percent(uint64_t part, uint64_t whole)
{
	double percent = op_percent(part, whole);
	struct op_shown shown;

	if (!part || !whole)
		snprintf(shown.text, sizeof(shown.text), "%7d", 0);
	else if (percent <= 0.001)
		snprintf(shown.text, sizeof(shown.text), "%7.1e", percent);
	else
		snprintf(shown.text, sizeof(shown.text), "%7.*f", percent < 99.99995 ? 4 : 3,
			 percent);
	return shown;
}

const char *op_shown_path(const struct op_view_options *options, const char *path)
{
	return options->ordering.whole_paths ? path : op_base_name(path);
}

const char *op_shown_application(const struct op_profile *profile,
				 const struct op_view_options *options, const char *application)
{
	return profile->grouped_by == OP_GROUPED_BY_APPLICATION ?
		       op_shown_path(options, application) :
		       application;
}

bool op_reaches_threshold(const struct op_view_options *options, uint64_t weight, uint64_t whole)
{
	return 100 * (double)weight >= options->threshold * (double)whole;
}

void op_line_cell(struct op_line *line, const char *text, size_t width)
{
	for (; line->owed_spaces; line->owed_spaces--)
		putc_unlocked(' ', line->out);

	size_t written = op_print_escaped(line->out, text);

	line->owed_spaces = written < width ? width - written : 1;
}

void op_line_end(struct op_line *line)
{
	line->owed_spaces = 0;
	putc_unlocked('\n', line->out);
}

static void print_cpu(const struct op_profile *profile, FILE *out)
{
	const struct op_manifest *manifest = &profile->sessions.items[0].manifest;

	if (!manifest->runs.count)
		return;
	fputs("CPU: ", out);
	op_print_escaped(out, manifest->runs.items[0].cpu_name);
	if (manifest->runs.items[0].cpu_khz)
		fprintf(out, ", speed %g MHz (estimated)",
			(double)manifest->runs.items[0].cpu_khz / 1000);
	fputc('\n', out);
}

static void print_event(const struct op_profile_event *known, FILE *out)
{
	const struct op_event *event = &known->event;
	auto_buffer struct op_buffer line = { 0 };

	op_buffer_printf(&line, "Counted %s events (%s", event->name, event->description);
	if (event->replaced_name)
		op_buffer_printf(&line, ", in place of %s, which this machine cannot count",
				 event->replaced_name);
	if (!event->kernel || !event->user)
		op_buffer_printf(&line, "; %s code only", event->user ? "user" : "kernel");
	if (event->frequency)
		op_buffer_printf(&line, "; at %" PRIu64 " Hz, so the count is a mean",
				 event->frequency);
	if (op_was_multiplexed(known->time))
		op_buffer_printf(&line, "; on a counter %.1f%% of the time",
				 op_percent(known->time.running_ns, known->time.enabled_ns));
	op_buffer_printf(&line, ") with a unit mask of 0x%02" PRIx64 " (%s) count %" PRIu64,
			 event->unit_mask, event->mask_description ?: "No unit mask",
			 op_mean_period(known));
	op_print_escaped(out, op_buffer_text(&line));
	fputc('\n', out);
}

static void print_column(enum op_axis axis, const struct op_column *column, FILE *out)
{
	static const char *const introductions[OP_AXES] = {
		[OP_AXIS_TGID] = "Processes with a thread group ID of",
		[OP_AXIS_TID] = "Processes with a thread ID of",
		[OP_AXIS_CPU] = "Samples on CPU",
	};

	if (column->has_value)
		fprintf(out, "%s %d\n", introductions[axis], column->value);
	else
		fprintf(out, "%s all\n", introductions[axis]);
}

char *op_describe_idle(const struct op_profile *profile, const struct op_profile_event *event)
{
	if (!event->idle.count)
		return NULL;
	return op_format(
		"Idle: %.2f%% of %s (%" PRIu64 " samples), left out of the rows and percentages",
		op_percent(event->idle.weight, event->selected.weight),
		profile->events.count > 1 ? event->event.name : "the total", event->idle.count);
}

void op_print_preamble(const struct op_profile *profile, FILE *out)
{
	print_cpu(profile, out);
	op_each (column, &profile->columns) {
		if (profile->axis == OP_AXIS_EVENT || column == profile->columns.items)
			print_event(&profile->events.items[column->event], out);
		if (profile->axis != OP_AXIS_EVENT)
			print_column(profile->axis, column, out);
	}
	op_each (event, &profile->events) {
		auto_free char *idle = op_describe_idle(profile, event);

		if (idle) {
			op_print_escaped(out, idle);
			fputc('\n', out);
		}
	}
}
