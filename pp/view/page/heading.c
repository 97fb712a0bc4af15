#include "pp/view/page/heading.h"

#include "libutil/json.h"
#include "pp/model/columns.h"
#include "pp/model/comparison.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"

static void describe_recording(const struct op_profile *profile,
			       const struct op_view_options *options, struct op_words *facts,
			       struct op_words *notes)
{
	op_each (column, &profile->columns) {
		const struct op_profile_event *event = &profile->events.items[column->event];

		op_vector_push(facts, op_event_summary(&event->event));
		if (event->idle.count)
			op_vector_push(facts, op_format("%.1f%% idle, left out",
							op_percent(event->idle.weight,
								   event->selected.weight)));
	}
	if (*options->specification)
		op_words_add(facts, options->specification);
	op_preamble_lines(profile, notes);
	op_each (recording, &profile->provenance.recordings) {
		op_each (run, &recording->manifest->runs) {
			if (*run->host && !op_words_contain(facts, run->host))
				op_words_add(facts, run->host);
			op_vector_push(notes, op_format("%s: %s (Linux %s, %s)",
							op_show_date(run->start_ns).text,
							run->command_line, run->kernel_release,
							run->architecture));
			op_each (notice, &run->notices) {
				if (notice->level == OP_NOTE &&
				    !op_words_contain(notes, notice->text))
					op_words_add(notes, notice->text);
			}
		}
	}
	op_vector_push(notes, op_format("This page: %s", options->command_line));
}

void op_html_put_heading(const struct op_profile *profile, const struct op_view_options *options,
			 struct op_buffer *json)
{
	const struct op_manifest *manifest = profile->provenance.recordings.items[0].manifest;
	auto_words struct op_words facts = { 0 };
	auto_words struct op_words notes = { 0 };
	auto_words struct op_words events = { 0 };

	describe_recording(profile, options, &facts, &notes);
	op_name_event_columns(profile, &events);
	op_json_string(json, "title", op_manifest_last_run(manifest)->command_line);
	op_json_strings(json, "facts", &facts);
	op_json_strings(json, "warnings", &profile->provenance.warnings);
	op_json_strings(json, "notes", &notes);
	op_json_strings(json, "events", &events);
	op_json_integers(json, "isWallTime", column, &profile->columns,
			 op_event_is_wall_time(&profile->events.items[column->event].event));
	op_json_integers(json, "isTime", column, &profile->columns,
			 op_event_is_clock(&profile->events.items[column->event].event));
	op_json_number(json, "threshold", options->threshold);
	op_json_flag(json, "hasStacks", op_profile_has_stacks(profile));
	op_json_flag(json, "hasCode", !options->no_source);
	op_json_flag(json, "groupsArePaths", profile->grouped_by == OP_GROUPED_BY_APPLICATION);
}

void op_html_put_sides(const struct op_profile *profile, const struct op_view_options *options,
		       struct op_buffer *json)
{
	auto_free char *old_text = op_describe_side(profile, OP_OLD);
	auto_free char *new_text = op_describe_side(profile, OP_NEW);
	auto_free char *scaling = op_describe_scaling(profile);
	const char *why_no_times = NULL;

	for (size_t i = 0; i < profile->columns.count; i++)
		why_no_times = why_no_times ?: op_why_no_times(profile, i);
	op_json_flag(json, "comparesTimes", options->compare == OP_COMPARE_TIMES);
	op_json_string(json, "whyNoTimes", why_no_times);
	op_json_number(json, "oldScale", op_side_scale(profile, OP_OLD));
	op_json_number(json, "newScale", op_side_scale(profile, OP_NEW));
	op_json_string(json, "oldText", old_text);
	op_json_string(json, "newText", new_text);
	op_json_string(json, "scaling", scaling);
}
