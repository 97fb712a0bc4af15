/* The Firefox Profiler's "processed" format, with a thread for each track. */
#include <inttypes.h>

#include "libutil/json.h"
#include "pp/model/columns.h"
#include "pp/view/layout.h"
#include "pp/view/stacks/firefox_tables.h"
#include "pp/view/stacks/timeline.h"

/* This is the first version whose threads share their stacks. The viewer upgrades old versions. */
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

/* The other tracks are in the viewer's menu. */
enum { MOST_VISIBLE_TRACKS = 20 };

static const struct op_timeline_format firefox_format = {
	.most_entries = 500000,
	.most_frames = SIZE_MAX,
	.has_lines = true,
};

struct writer {
	struct op_buffer json;
	struct op_timeline timeline;
	struct op_firefox_categories categories;

	/* CPU use has one unit in the whole file: nanoseconds if this is set, and else cycles. */
	const struct op_profile_event *clock;
};

/* The columns of a thread's samples. */
struct samples {
	struct op_buffer stacks;
	struct op_buffer times;
	struct op_buffer weights;
	struct op_buffer cpu_deltas;
	size_t count;
	bool is_time;

	/* The time of the next sample, and the thread's CPU use until then and until the last. */
	uint64_t time_ns;
	uint64_t cpu;
	uint64_t written_cpu;
};

/* This is exact, which op_json_number is not for long times. */
static void put_milliseconds(struct op_buffer *json, const char *key, uint64_t ns)
{
	op_json_count(json, key, ns / OP_MILLISECOND);
	if (ns % OP_MILLISECOND)
		op_buffer_printf(json, ".%06" PRIu64, ns % OP_MILLISECOND);
}

static void put_empty_array(struct op_buffer *json, const char *key)
{
	op_json_open(json, key, '[');
	op_json_close(json, ']');
}

static void add_sample(struct samples *samples, uint32_t node, uint64_t weight)
{
	if (node == OP_NO_INDEX)
		op_json_null(&samples->stacks, NULL);
	else
		op_json_count(&samples->stacks, NULL, node);
	put_milliseconds(&samples->times, NULL, samples->time_ns);
	if (samples->is_time)
		put_milliseconds(&samples->weights, NULL, weight);
	else
		op_json_count(&samples->weights, NULL, weight);
	op_json_count(&samples->cpu_deltas, NULL, samples->cpu - samples->written_cpu);
	samples->written_cpu = samples->cpu;
	samples->count++;
}

static uint32_t category_of(const struct writer *writer, const struct op_step_entry *entry)
{
	return writer->categories
		.by_function[op_node_function(&writer->timeline.tree, entry->node)];
}

/* Returns part / whole of the amount, and exactly the amount for the whole. */
static uint64_t share_of(uint64_t amount, uint64_t part, uint64_t whole)
{
	double share = (double)amount * ((double)part / (double)whole);

	return part < whole && share < (double)amount ? (uint64_t)share : amount;
}

/*
 * Divides the step among its entries by weight, and puts a sample at the start of each part. The
 * viewer changes colour halfway between two samples, so a sample of weight 0 marks the end of each
 * colour. CPU use is spread evenly over the step, since it would otherwise look like a burst.
 */
static void add_step(const struct writer *writer, struct samples *samples,
		     struct op_step_entries entries)
{
	const struct op_time_step *step = &writer->timeline.steps.items[entries.items[0].step];
	const struct op_step_entry *last = &entries.items[entries.count - 1];
	uint64_t cpu_before = samples->cpu;
	uint64_t running = 0;
	uint64_t whole = 0;
	uint64_t done = 0;

	op_each (entry, &entries) {
		whole += entry->weight;
		running += entry->state == OP_THREAD_RUNNING ? entry->weight : 0;
	}
	samples->time_ns = step->start_ns;
	op_each (entry, &entries) {
		add_sample(samples, entry->node, entry->weight);
		done += entry->weight;
		samples->time_ns =
			step->start_ns + share_of(step->end_ns - step->start_ns, done, whole);
		samples->cpu = cpu_before + share_of(running, done, whole);
		if (entry == last || category_of(writer, entry) != category_of(writer, entry + 1))
			add_sample(samples, entry->node, 0);
	}
}

static void add_steps(const struct writer *writer, struct samples *samples,
		      struct op_step_entries remaining)
{
	const struct op_time_step *steps = writer->timeline.steps.items;

	while (remaining.count) {
		add_step(writer, samples, op_take_step(&remaining));

		/* The stack chart would draw the last stack across a gap. */
		if (!remaining.count || steps[remaining.items[0].step].start_ns > samples->time_ns)
			add_sample(samples, OP_NO_INDEX, 0);
	}
}

static void put_samples(struct writer *writer, const struct op_track *track)
{
	const struct op_event *event = &op_track_event(writer->timeline.profile, track)->event;
	struct samples samples = { .is_time = op_event_is_clock(event) };
	struct op_buffer *json = &writer->json;

	add_steps(writer, &samples, op_track_entries(&writer->timeline, track));
	op_json_open(json, "samples", '{');
	op_json_count(json, "length", samples.count);
	op_json_string(json, "weightType", samples.is_time ? "tracing-ms" : "samples");
	op_json_take_array(json, "stack", &samples.stacks);
	op_json_take_array(json, "time", &samples.times);
	op_json_take_array(json, "weight", &samples.weights);
	if (writer->clock ? samples.is_time : op_event_is_cycles(event))
		op_json_take_array(json, "threadCPUDelta", &samples.cpu_deltas);
	op_json_close(json, '}');
	op_buffer_deinit(&samples.cpu_deltas);
}

static void put_no_markers(struct op_buffer *json)
{
	static const char *const columns[] = { "data",	  "name",  "startTime",
					       "endTime", "phase", "category" };

	op_json_open(json, "markers", '{');
	op_json_count(json, "length", 0);
	for (size_t i = 0; i < OP_COUNT_OF(columns); i++)
		put_empty_array(json, columns[i]);
	op_json_close(json, '}');
}

/* The viewer groups threads by their pids, and wants tids to be unique. Both may be any text. */
static void put_identity(struct writer *writer, const struct op_track *track)
{
	const struct op_track *first = writer->timeline.tracks.items;
	const char *program = track->program ?: "[several programs]";
	auto_free char *pid = track->pid ? op_format("%d", track->pid) : op_strdup(program);
	bool leads_process = true;
	bool has_own_tid = track->tid != 0;

	for (const struct op_track *earlier = first; earlier < track; earlier++) {
		leads_process &= earlier->pid != track->pid;
		has_own_tid &= earlier->tid != track->tid;
	}
	op_json_string(&writer->json, "name", track->name);
	op_json_string(&writer->json, "processName", program);
	op_json_string(&writer->json, "pid", pid);
	if (has_own_tid) {
		op_json_integer(&writer->json, "tid", track->tid);
	} else {
		auto_free char *tid = op_format("%d#%td", track->tid, track - first);

		op_json_string(&writer->json, "tid", tid);
	}

	/* A main thread goes above the others of its process, which suits only the busiest. */
	op_json_flag(&writer->json, "isMainThread",
		     track->tid && track->tid == track->pid && leads_process);
}

static void put_thread(struct writer *writer, const struct op_track *track)
{
	struct op_buffer *json = &writer->json;

	op_json_open(json, NULL, '{');
	put_identity(writer, track);
	op_json_string(json, "processType", "default");
	op_json_count(json, "processStartupTime", 0);
	op_json_null(json, "processShutdownTime");
	op_json_count(json, "registerTime", 0);
	op_json_null(json, "unregisterTime");
	put_empty_array(json, "pausedRanges");
	put_no_markers(json);
	put_samples(writer, track);
	op_json_close(json, '}');
}

static void put_note(struct op_buffer *json, const char *label, const char *text)
{
	op_json_open(json, NULL, '{');
	op_json_string(json, "label", label);
	op_json_string(json, "format", "string");
	op_json_string(json, "value", text);
	op_json_close(json, '}');
}

static void put_notes(struct op_buffer *json, const struct op_profile *profile)
{
	auto_words struct op_words preamble = { 0 };

	op_json_open(json, "extra", '[');
	op_json_open(json, NULL, '{');
	op_json_string(json, "label", PACKAGE_STRING);
	op_json_open(json, "entries", '[');
	put_note(json, "Order",
		 "The recording has sums for each step of time. Within a step, stacks are sorted "
		 "by state and name, and not by when they ran.");
	put_note(json, "Weights",
		 "For an event other than time, what is called samples is the number of events.");
	put_note(json, "Threads",
		 "With several tracks selected, this viewer ignores weights, and its numbers are "
		 "wrong. To add up threads, export with --merge=tid or --merge=tgid.");
	op_preamble_lines(profile, &preamble);
	op_each (line, &preamble)
		put_note(json, "Recording", *line);
	op_each (warning, &profile->provenance.warnings)
		put_note(json, "Warning", *warning);
	op_json_close(json, ']');
	op_json_close(json, '}');
	op_json_close(json, ']');
}

static void put_times(struct writer *writer)
{
	const struct op_timeline *timeline = &writer->timeline;
	uint64_t period_ns = writer->clock ? op_mean_period(writer->clock) : 0;
	struct op_buffer *json = &writer->json;

	put_milliseconds(json, "interval", period_ns ?: OP_MILLISECOND);
	put_milliseconds(json, "startTime", timeline->start_ns);
	put_milliseconds(json, "profilingStartTime", 0);
	put_milliseconds(json, "profilingEndTime",
			 timeline->steps.items[timeline->steps.count - 1].end_ns);
	op_json_open(json, "sampleUnits", '{');
	op_json_string(json, "time", "ms");
	op_json_string(json, "eventDelay", "ms");
	op_json_string(json, "threadCPUDelta", writer->clock ? "ns" : "variable CPU cycles");
	op_json_close(json, '}');
}

/* Each event's busiest tracks are visible, and the very first is selected. */
static void put_first_view(struct op_buffer *json, const struct op_timeline *timeline)
{
	const struct op_track *tracks = timeline->tracks.items;
	size_t each = OP_MAX(MOST_VISIBLE_TRACKS / timeline->profile->columns.count, 1);

	op_json_flag(json, "keepProfileThreadOrder", true);
	op_json_open(json, "initialVisibleThreads", '[');
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		if (i < each || tracks[i - each].column != tracks[i].column)
			op_json_count(json, NULL, i);
	}
	op_json_close(json, ']');
	op_json_open(json, "initialSelectedThreads", '[');
	op_json_count(json, NULL, 0);
	op_json_close(json, ']');
}

static void put_meta(struct writer *writer)
{
	const struct op_timeline *timeline = &writer->timeline;
	auto_free char *caveat = op_timeline_caveat(timeline);
	auto_free char *title = op_format("%s (%s)", op_timeline_title(timeline), caveat);
	struct op_buffer *json = &writer->json;

	op_json_open(json, "meta", '{');
	op_json_count(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	op_json_count(json, "version", GECKO_VERSION);
	op_json_string(json, "product", title);
	op_json_string(json, "importedFrom", PACKAGE_NAME);
	op_json_count(json, "processType", 0);
	op_json_count(json, "stackwalk", op_profile_has_stacks(timeline->profile));

	/* Otherwise the viewer would ask a server for the names. */
	op_json_flag(json, "symbolicated", true);
	op_json_flag(json, "symbolicationNotSupported", true);
	op_json_flag(json, "sourceCodeIsNotOnSearchfox", true);
	put_empty_array(json, "markerSchema");
	put_times(writer);
	put_first_view(json, timeline);
	op_firefox_put_categories(json, &writer->categories);
	put_notes(json, timeline->profile);
	op_json_close(json, '}');
}

static const struct op_profile_event *first_clock(const struct op_profile *profile)
{
	op_each (column, &profile->columns) {
		if (op_event_is_clock(&profile->events.items[column->event].event))
			return &profile->events.items[column->event];
	}
	return NULL;
}

static void writer_deinit(struct writer *writer)
{
	op_buffer_deinit(&writer->json);
	op_timeline_deinit(&writer->timeline);
	op_firefox_categories_deinit(&writer->categories);
}

static int write_firefox(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	op_auto(writer_deinit) struct writer writer = { .clock = first_clock(profile) };
	struct op_buffer *json = &writer.json;

	(void)err;
	op_timeline_init(&writer.timeline, profile, options, firefox_format);
	op_firefox_categories_init(&writer.categories, &writer.timeline.tree);
	op_json_open(json, NULL, '{');
	put_meta(&writer);
	op_firefox_put_tables(json, &writer.timeline.tree, &writer.categories);
	op_json_open(json, "threads", '[');
	op_each (track, &writer.timeline.tracks) {
		put_thread(&writer, track);
		op_json_spill(json, out);
	}
	op_json_close(json, ']');
	op_json_close(json, '}');
	fprintf(out, "%s\n", op_buffer_text(json));
	return 0;
}

const struct op_view op_firefox_view = {
	.format = "firefox",
	.suffixes = { ".firefox" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_SHOWS_STACKS | OP_SHOWS_LINES | OP_SHOWS_TIMELINE | OP_SHOWS_THREADS,
	.check = op_timeline_check,
	.write = write_firefox,
};
