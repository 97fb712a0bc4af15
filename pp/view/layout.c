#include "pp/view/layout.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "libutil/path.h"
#include "pp/model/columns.h"
#include "pp/model/labels.h"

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

struct op_shown op_show_weight(const struct op_event *event, double weight)
{
	static const char *const prefixes[] = { "", " k", " M", " G", " T", " P" };
	struct op_shown shown;
	size_t prefix = 0;

	if (op_event_is_clock(event)) {
		snprintf(shown.text, sizeof(shown.text), "%.3f s", weight / OP_SECOND);
		return shown;
	}
	while (weight >= 10000 && prefix + 1 < OP_COUNT_OF(prefixes)) {
		weight /= 1000;
		prefix++;
	}
	snprintf(shown.text, sizeof(shown.text), "%.4g%s %s", weight, prefixes[prefix],
		 op_event_is_cycles(event) ? "cycles" : "events");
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

void op_text_line_cell(struct op_text_line *line, const char *text, size_t width)
{
	for (; line->owed_spaces; line->owed_spaces--)
		putc_unlocked(' ', line->out);

	size_t written = op_print_escaped(line->out, text);

	line->owed_spaces = written < width ? width - written : 1;
}

void op_text_line_end(struct op_text_line *line)
{
	line->owed_spaces = 0;
	putc_unlocked('\n', line->out);
}

static char *describe_cpu(const struct op_run *run)
{
	if (!run->cpu_khz)
		return op_format("CPU: %s", run->cpu_name);
	return op_format("CPU: %s, speed %g MHz (estimated)", run->cpu_name,
			 (double)run->cpu_khz / 1000);
}

static char *describe_event(const struct op_profile_event *known)
{
	const struct op_event *event = &known->event;
	auto_buffer struct op_buffer line = { 0 };

	if (op_event_is_timer(event))
		return op_strdup("Profiling through timer interrupt");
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
	return op_strdup(op_buffer_text(&line));
}

static char *describe_column(enum op_axis axis, const struct op_column *column)
{
	static const char *const introductions[OP_AXES] = {
		[OP_AXIS_TGID] = "Processes with a thread group ID of",
		[OP_AXIS_TID] = "Processes with a thread ID of",
		[OP_AXIS_CPU] = "Samples on CPU",
	};

	return column->has_value ? op_format("%s %d", introductions[axis], column->value) :
				   op_format("%s all", introductions[axis]);
}

char *op_describe_idle(const struct op_profile *profile, const struct op_profile_event *event)
{
	if (!event->idle.count)
		return NULL;
	return op_format("Idle: %.2f%% of %s (%" PRIu64
			 " %s), left out of the rows and percentages",
			 op_percent(event->idle.weight, event->selected.weight),
			 profile->events.count > 1 ? event->event.name : "the total",
			 event->idle.count, op_plural(event->idle.count, "sample", "samples"));
}

static bool has_folded_threads(const struct op_profile *profile)
{
	op_each (image, &profile->images) {
		if (strcmp(image->image.path, OP_IDLE_THREADS_NAME) == 0)
			return true;
	}
	return false;
}

static char *describe_span(const char *title, uint64_t start_ns, uint64_t end_ns)
{
	return op_format("%s: %s to %s (%s)", title, op_show_date(start_ns).text,
			 op_show_date(end_ns).text, op_show_time(end_ns - start_ns).text);
}

void op_preamble_lines(const struct op_profile *profile, struct op_words *lines)
{
	const struct op_provenance *provenance = &profile->provenance;
	const struct op_recording *recording = &provenance->recordings.items[0];
	const struct op_run *run = op_first_run(provenance);
	const struct op_provenance *old = &profile->baseline.provenance;
	bool has_old_span = old->spec && op_spec_has_times(old->spec);

	if (run)
		op_vector_push(lines, describe_cpu(run));
	op_each (column, &profile->columns) {
		if (profile->axis == OP_AXIS_EVENT || column == profile->columns.items)
			op_vector_push(lines,
				       describe_event(&profile->events.items[column->event]));
		if (profile->axis != OP_AXIS_EVENT)
			op_vector_push(lines, describe_column(profile->axis, column));
	}
	op_each (event, &profile->events) {
		if (event->idle.count)
			op_vector_push(lines, op_describe_idle(profile, event));
	}
	if (has_folded_threads(profile))
		op_words_add(lines, "Threads that never ran are under " OP_IDLE_THREADS_NAME
				    "; thread:'*' shows where they wait");
	if (has_old_span)
		op_vector_push(lines, describe_span("Old span", old->start_ns, old->end_ns));
	if (recording->scope)
		op_vector_push(lines, op_format("%s: %s", recording->title, recording->scope));
	if (op_spec_has_times(provenance->spec) || has_old_span || recording->scope)
		op_vector_push(lines,
			       describe_span("Span", provenance->start_ns, provenance->end_ns));
}

void op_print_preamble(const struct op_profile *profile, FILE *out)
{
	auto_words struct op_words lines = { 0 };

	op_preamble_lines(profile, &lines);
	op_each (line, &lines) {
		op_print_escaped(out, *line);
		fputc('\n', out);
	}
}
