/* speedscope's own file format, with a sampled profile for each track. */
#include "libutil/json.h"
#include "pp/view/stacks/timeline.h"

/* speedscope recognises its format by this. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

/* Every sample spells out its whole stack. speedscope would show each line as a function. */
static const struct op_timeline_format speedscope_format = {
	.most_entries = 250000,
	.most_frames = 4000000,
	.has_lines = false,
};

/* The samples of a profile follow each other, so their weights add up to its time axis. */
struct samples {
	struct op_buffer stacks;
	struct op_buffer weights;
	uint64_t total;
	OP_VECTOR(uint32_t) path;
};

static void put_frames(struct op_buffer *json, const struct op_frame_tree *tree)
{
	op_json_open(json, "shared", '{');
	op_json_open(json, "frames", '[');
	op_each (function, &tree->functions) {
		op_json_open(json, NULL, '{');
		op_json_string(json, "name", function->name);
		if (function->start.file)
			op_json_string(json, "file", function->start.file);
		if (function->start.number)
			op_json_count(json, "line", function->start.number);
		op_json_close(json, '}');
	}
	op_json_close(json, ']');
	op_json_close(json, '}');
}

/* With OP_NO_INDEX the stack is empty, which speedscope leaves blank and out of its totals. */
static void add_sample(struct samples *samples, const struct op_frame_tree *tree, uint32_t leaf,
		       uint64_t weight)
{
	samples->path.count = 0;
	for (uint32_t node = leaf; node != OP_NO_INDEX; node = tree->nodes.items[node].key.parent)
		op_vector_push(&samples->path, op_node_function(tree, node));
	op_json_open(&samples->stacks, NULL, '[');
	for (size_t i = samples->path.count; i-- > 0;)
		op_json_count(&samples->stacks, NULL, samples->path.items[i]);
	op_json_close(&samples->stacks, ']');
	op_json_count(&samples->weights, NULL, weight);
	samples->total += weight;
}

static void leave_blank_until(struct samples *samples, const struct op_frame_tree *tree,
			      uint64_t time_ns)
{
	if (samples->total < time_ns)
		add_sample(samples, tree, OP_NO_INDEX, time_ns - samples->total);
}

/* speedscope opens in time order and shows no notes, so the name carries the caveat. */
static void put_name(struct op_buffer *json, const struct op_timeline *timeline,
		     const struct op_track *track)
{
	auto_buffer struct op_buffer name = { 0 };
	auto_free char *caveat = op_timeline_caveat(timeline);

	op_buffer_printf(&name, "%s", track->name);
	if (track->pid)
		op_buffer_printf(&name, ", pid %d", track->pid);
	else if (track->program && *track->program)
		op_buffer_printf(&name, ", in %s", track->program);
	if (track->tid)
		op_buffer_printf(&name, ", tid %d", track->tid);
	op_buffer_printf(&name, " (%s)", caveat);
	op_json_string(json, "name", op_buffer_text(&name));
}

static void put_profile(struct op_buffer *json, const struct op_timeline *timeline,
			const struct op_track *track)
{
	bool is_time = op_event_is_clock(&op_track_event(timeline->profile, track)->event);
	struct op_step_entries entries = op_track_entries(timeline, track);
	struct samples samples = { 0 };

	op_each (entry, &entries) {
		if (is_time)
			leave_blank_until(&samples, &timeline->tree,
					  timeline->steps.items[entry->step].start_ns);
		add_sample(&samples, &timeline->tree, entry->node, entry->weight);
	}
	op_json_open(json, NULL, '{');
	op_json_string(json, "type", "sampled");
	put_name(json, timeline, track);
	op_json_string(json, "unit", is_time ? "nanoseconds" : "none");
	op_json_count(json, "startValue", 0);
	op_json_count(json, "endValue", samples.total);
	op_json_take_array(json, "samples", &samples.stacks);
	op_json_take_array(json, "weights", &samples.weights);
	op_json_close(json, '}');
	op_vector_deinit(&samples.path);
}

static int write_speedscope(const struct op_profile *profile, const struct op_view_options *options,
			    FILE *out, struct op_error *err)
{
	auto_timeline struct op_timeline timeline = { 0 };
	auto_buffer struct op_buffer json = { 0 };

	(void)err;
	op_timeline_init(&timeline, profile, options, speedscope_format);
	op_json_open(&json, NULL, '{');
	op_json_string(&json, "$schema", SCHEMA);
	op_json_string(&json, "exporter", PACKAGE_NAME "@" PACKAGE_VERSION);
	op_json_string(&json, "name", op_timeline_title(&timeline));
	op_json_count(&json, "activeProfileIndex", 0);
	put_frames(&json, &timeline.tree);
	op_json_open(&json, "profiles", '[');
	op_each (track, &timeline.tracks) {
		put_profile(&json, &timeline, track);
		op_json_spill(&json, out);
	}
	op_json_close(&json, ']');
	op_json_close(&json, '}');
	fprintf(out, "%s\n", op_buffer_text(&json));
	return 0;
}

const struct op_view op_speedscope_view = {
	.format = "speedscope",
	.suffixes = { ".speedscope" },
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_SHOWS_STACKS | OP_SHOWS_LINES | OP_SHOWS_TIMELINE | OP_SHOWS_THREADS,
	.check = op_timeline_check,
	.write = write_speedscope,
};
