/* --stats shows what was recorded, and what became of every sample. */
#include <inttypes.h>

#include "libutil/escape.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"

OP_PRINTF(2) static void print_line(FILE *out, const char *format, ...)
{
	auto_free char *text = op_format_arguments(format);

	op_print_escaped(out, text);
	fputc('\n', out);
}

static void print_run(const struct op_run *run, bool is_recording, FILE *out)
{
	print_line(out, "Run %u: %s", run->number, run->command_line);
	if (run->end_ns)
		print_line(out, "  Time: %s, for %s", op_show_date(run->start_ns).text,
			   op_show_time(run->end_ns - OP_MIN(run->end_ns, run->start_ns)).text);
	else
		print_line(out, "  Time: %s, %s", op_show_date(run->start_ns).text,
			   is_recording ? "still recording" : "cut off");
	print_line(out, "  Host: %s, Linux %s, %s, %u x %s", run->host, run->kernel_release,
		   run->architecture, run->cpu_count, run->cpu_name);
	op_each (event, &run->events) {
		auto_free char *summary = op_event_summary(event);

		print_line(out, "  Event: %s%s%s", summary, event->kernel ? "" : ", user code only",
			   event->user ? "" : ", kernel code only");
	}
	if (run->command_cpu_ns)
		print_line(out, "  CPU time of the command: %s",
			   op_show_time(run->command_cpu_ns).text);
	op_each (notice, &run->notices)
		print_line(out, "  Notice: %s", notice->text);
}

static void print_recording(const struct op_recording *recording, FILE *out)
{
	const struct op_manifest *manifest = recording->manifest;

	if (recording->scope) {
		print_line(out, "%s: %s (%s)", recording->title, recording->path, recording->scope);
		fputc('\n', out);
		return;
	}
	print_line(out, "%s: %s", recording->title, recording->path);
	fputs("UUID: ", out);
	for (size_t i = 0; i < OP_UUID_SIZE; i++)
		fprintf(out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
			manifest->uuid[i]);
	fputc('\n', out);
	if (manifest->dropped_samples)
		fprintf(out, "Dropped for --keep or --max-size: %s %s, up to %s\n",
			op_show_count(manifest->dropped_samples).text,
			op_plural(manifest->dropped_samples, "sample", "samples"),
			op_show_date(manifest->dropped_until_ns).text);
	for (size_t i = 0; i < manifest->runs.count; i++)
		print_run(&manifest->runs.items[i],
			  recording->is_live && i + 1 == manifest->runs.count, out);
	fputc('\n', out);
}

static void print_count(FILE *out, const char *label, uint64_t count)
{
	fprintf(out, "%-28s%12" PRIu64 "\n", label, count);
}

static void print_ledger(const struct op_profile *profile, FILE *out)
{
	const struct op_provenance *provenance = &profile->provenance;
	const uint64_t *counts = provenance->ledger.counts;
	uint64_t reported = 0;
	uint64_t idle = 0;

	op_each (sample, &profile->samples)
		reported += sample->amount.count;
	op_each (event, &profile->events)
		idle += event->idle.count;

	if (provenance->window_count)
		fprintf(out, "Span: %s to %s\n", op_show_date(provenance->start_ns).text,
			op_show_date(provenance->end_ns).text);
	print_count(out, "Windows:", provenance->window_count);
	print_count(out, "Samples received:", counts[OP_RECEIVED]);
	print_count(out, "  stored:", counts[OP_STORED]);
	print_count(out, "    reported:", reported);
	print_count(out, "    idle:", idle);
	print_count(out, "    not selected:", provenance->left_out);
	print_count(out, "    unreadable:", provenance->unreadable);
	print_count(out, "  filtered:", counts[OP_FILTERED]);
	print_count(out, "  dropped:", counts[OP_DROPPED]);
	print_count(out, "  not written:", counts[OP_UNWRITTEN]);
	print_count(out, "Samples lost by the kernel:", counts[OP_LOST]);
	print_count(out, "Task records lost:", counts[OP_LOST_TASK_RECORDS]);
	print_count(out, "Throttled, in ms:", counts[OP_THROTTLED_NS] / OP_MILLISECOND);
	print_count(out,
		    "Throttled while idle, in ms:", counts[OP_IDLE_THROTTLED_NS] / OP_MILLISECOND);
	op_each (event, &profile->events) {
		if (op_was_multiplexed(event->time))
			print_line(out, "%s had a counter for %.1f%% of the time; scaled up, %s %s",
				   event->event.name,
				   op_percent(event->time.running_ns, event->time.enabled_ns),
				   op_show_count(event->selected.weight).text,
				   op_plural(event->selected.weight, "event", "events"));
	}
}

struct image_count {
	const struct op_profile_image *image;
	uint64_t count;
};

struct image_counts {
	OP_VECTOR_FIELDS(struct image_count);
};

static struct image_counts zero_for_each_image(const struct op_profile *profile)
{
	struct image_counts counts = { 0 };

	op_each (image, &profile->images)
		op_vector_add(&counts)->image = image;
	return counts;
}

static int compare_counts(const void *left, const void *right)
{
	const struct image_count *a = left;
	const struct image_count *b = right;

	return a->count != b->count ? OP_COMPARE(b->count, a->count) :
				      OP_COMPARE(a->image, b->image);
}

/*
 * Counts samples by the root of their stack, and truncated ones by the image in which they stop.
 * Returns how many of those that reach their root have a gap on the way.
 */
static uint64_t count_stack_ends(const struct op_profile *profile, uint64_t ends[OP_FIRST_NODE],
				 struct image_counts *stops)
{
	uint64_t with_gap = 0;

	op_each (sample, &profile->samples) {
		struct op_stack_end end = op_find_stack_end(profile, sample);
		uint32_t image = profile->locations.items[end.location].key.image;

		ends[end.root] += sample->amount.count;
		if ((end.root == OP_ROOT_TOO_DEEP || end.root == OP_ROOT_CALLER_NOT_FOUND) &&
		    image < stops->count)
			stops->items[image].count += sample->amount.count;
		if (end.root == OP_ROOT_WHOLE && end.has_gap)
			with_gap += sample->amount.count;
	}
	return with_gap;
}

static void print_stacks(const struct op_profile *profile, FILE *out)
{
	auto_vector struct image_counts stops = zero_for_each_image(profile);
	uint64_t ends[OP_FIRST_NODE] = { 0 };
	uint64_t with_gap = count_stack_ends(profile, ends, &stops);
	uint64_t walked = ends[OP_ROOT_WHOLE] + ends[OP_ROOT_TOO_DEEP] +
			  ends[OP_ROOT_CALLER_NOT_FOUND] + ends[OP_ROOT_SKIPPED];

	if (!walked && !ends[OP_ROOT_NO_USER_CONTEXT] && !ends[OP_ROOT_NOT_SAMPLED])
		return;
	fprintf(out, "\n%.2f%% of stacks reach their root\n",
		op_percent(ends[OP_ROOT_WHOLE], walked));
	print_count(out, "  whole:", ends[OP_ROOT_WHOLE]);
	if (with_gap)
		print_count(out, "    with missing frames:", with_gap);
	print_count(out, "  too deep:", ends[OP_ROOT_TOO_DEEP]);
	print_count(out, "  caller not found:", ends[OP_ROOT_CALLER_NOT_FOUND]);
	print_count(out, "  not walked, for overload:", ends[OP_ROOT_SKIPPED]);
	print_count(out, "Apart, in exec or exit:", ends[OP_ROOT_NO_USER_CONTEXT]);
	if (ends[OP_ROOT_NOT_SAMPLED])
		print_count(out, "Apart, with unknown stacks:", ends[OP_ROOT_NOT_SAMPLED]);
	op_vector_sort(&stops, compare_counts);
	op_each (stop, &stops) {
		if (!stop->count)
			break;
		if (stop == stops.items)
			fputs("\nWhere the others stop:\n", out);
		print_line(out, "%9" PRIu64 " %s", stop->count, stop->image->label);
	}
}

static void print_scripts(const struct op_profile *profile, FILE *out)
{
	uint64_t whole = profile->script_samples - profile->partly_known_script_samples;

	if (!profile->script_samples)
		return;
	fprintf(out, "\n%.2f%% of script stacks are known\n",
		op_percent(whole, profile->script_samples));
	print_count(out, "  all script frames known:", whole);
	print_count(out, "  some or all unknown:", profile->partly_known_script_samples);
}

static void print_unnamed(const struct op_profile *profile, FILE *out)
{
	auto_vector struct image_counts images = zero_for_each_image(profile);

	op_each (sample, &profile->samples) {
		const struct op_symbol_key *symbol = &op_sample_symbol(profile, sample)->key;

		if (symbol->kind != OP_SYMBOL_NAMED && symbol->image < images.count)
			images.items[symbol->image].count += sample->amount.count;
	}
	op_vector_sort(&images, compare_counts);
	op_each (unnamed, &images) {
		if (!unnamed->count)
			break;
		if (unnamed == images.items)
			fputs("\nSamples without a name:\n", out);
		print_line(out, "%9" PRIu64 " %s: %s", unnamed->count, unnamed->image->label,
			   unnamed->image->why_unnamed);
	}
}

static void print_marks(const struct op_provenance *provenance, FILE *out)
{
	if (provenance->marks.count)
		fputs("\nMarks:\n", out);
	op_each (mark, &provenance->marks)
		print_line(out, "  %s for %s: %s", op_show_date(mark->start_ns).text,
			   op_show_time(mark->end_ns - mark->start_ns).text, mark->text);
}

static int write_stats(const struct op_profile *profile, const struct op_view_options *options,
		       FILE *out, struct op_error *err)
{
	(void)err;
	(void)options;
	op_each (recording, &profile->provenance.recordings)
		print_recording(recording, out);
	print_ledger(profile, out);
	print_marks(&profile->provenance, out);
	print_stacks(profile, out);
	print_scripts(profile, out);
	print_unnamed(profile, out);
	return 0;
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->stats;
}

const struct op_view op_stats_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_NO_COLUMNS,
	.traits = OP_TEXT_TRAITS,
	.write = write_stats,
};
