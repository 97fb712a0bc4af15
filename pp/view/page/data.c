#include "pp/view/page/data.h"

#include "libutil/json.h"
#include "pp/analysis/call_tree.h"
#include "pp/model/columns.h"
#include "pp/model/labels.h"
#include "pp/model/scripts.h"
#include "pp/model/stack.h"
#include "pp/view/layout.h"
#include "pp/view/page/code.h"
#include "pp/view/page/lanes.h"

#define NO_PARENT UINT32_MAX

enum function_kind { SYMBOL, APPLICATION, IMAGE, TRUNCATION };

struct function_key {
	uint32_t kind;
	uint32_t index; /* a symbol, a string id or an image */
};

struct function {
	struct function_key key;
};

struct node_key {
	uint32_t parent;
	uint32_t function;
};

struct node {
	struct node_key key;
	bool is_inlined;
};

struct sample_key {
	uint32_t node;
	uint32_t slice;
	uint32_t column;
	int32_t location;
	uint32_t lane;
	uint32_t state;
	int64_t script_location;
};

struct sample {
	struct sample_key key;
	struct op_amount amount;
};

struct samples {
	OP_TABLE(struct sample) table;
};

struct builder {
	const struct op_profile *profile;
	struct op_html_code *code;
	struct op_html_lanes *lanes;
	bool has_stacks;
	OP_TABLE(struct function) functions;
	OP_TABLE(struct node) nodes;
	OP_VECTOR(struct op_slice) slices; /* in order */
	struct samples samples[2]; /* the second has the baseline's */
};

static uint32_t add_node(struct builder *builder, uint32_t parent, enum function_kind kind,
			 uint32_t index)
{
	struct function_key function = { kind, index };
	struct node_key key = { parent, op_table_intern(&builder->functions, &function) };

	return op_table_intern(&builder->nodes, &key);
}

/*
 * Returns the page's node for each call. A root gets none: the nodes for the application and for a
 * truncation are made when its first frame is added.
 */
static uint32_t *add_nodes(struct builder *builder, const struct op_call_tree *tree)
{
	const struct op_profile *profile = builder->profile;
	uint32_t *node_of = op_alloc(tree->calls.count, sizeof(*node_of));

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];

		if (op_call_is_root(call))
			continue;

		const struct op_call *caller = &tree->calls.items[call->key.caller];
		uint32_t symbol = tree->functions.items[call->key.function].key.symbol;
		uint32_t parent = node_of[call->key.caller];

		if (op_call_is_root(caller)) {
			parent = add_node(builder, NO_PARENT, APPLICATION, call->application);
			if (!builder->has_stacks)
				parent = add_node(builder, parent, IMAGE,
						  profile->symbols.items[symbol].key.image);
			else if (caller->is_truncated)
				parent = add_node(builder, parent, TRUNCATION, 0);
		}
		node_of[i] = add_node(builder, parent, SYMBOL, symbol);
		builder->nodes.items[node_of[i]].is_inlined = call->is_inlined;
	}
	return node_of;
}

static int compare_slices(const void *left, const void *right)
{
	return OP_COMPARE(((const struct op_slice *)left)->key,
			  ((const struct op_slice *)right)->key);
}

static void add_samples(struct builder *builder)
{
	const struct op_profile *profile = builder->profile;
	uint32_t columns = (uint32_t)profile->columns.count;
	auto_call_tree struct op_call_tree tree = { 0 };

	op_each (slice, &profile->slices)
		op_vector_push(&builder->slices, *slice);
	op_vector_sort(&builder->slices, compare_slices);
	op_call_tree_build(&tree, profile);

	auto_free uint32_t *node_of = add_nodes(builder, &tree);

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];
		uint32_t column = op_sample_origin(profile, sample)->column;
		uint64_t time = profile->slices.items[sample->key.slice].key;
		struct sample_key key = {
			node_of[tree.leaves[i]],
			(uint32_t)op_vector_count_up_to(&builder->slices, key, time) - 1,
			column % columns,
			op_html_code_location(builder->code, sample->key.location),
			op_html_lane_of(builder->lanes, sample),
			op_sample_activity(profile, sample).state,
			op_html_code_location(builder->code, op_innermost_script(profile, sample)),
		};

		if (op_call_is_wanted(&tree.calls.items[tree.leaves[i]]))
			op_amount_add(&op_table_get(&builder->samples[column / columns].table, &key)
					       ->amount,
				      sample->amount);
	}
}

static void put_samples(const struct samples *samples, const char *name, struct op_buffer *json)
{
	op_json_open(json, name, '{');
	op_json_integers(json, "node", sample, &samples->table, sample->key.node);
	op_json_integers(json, "slice", sample, &samples->table, sample->key.slice);
	op_json_integers(json, "event", sample, &samples->table, sample->key.column);
	op_json_integers(json, "location", sample, &samples->table, sample->key.location);
	op_json_integers(json, "scriptLocation", sample, &samples->table,
			 sample->key.script_location);
	op_json_integers(json, "lane", sample, &samples->table, sample->key.lane);
	op_json_integers(json, "state", sample, &samples->table, sample->key.state);
	op_json_integers(json, "count", sample, &samples->table, sample->amount.count);
	op_json_integers(json, "weight", sample, &samples->table, sample->amount.weight);
	op_json_close(json, '}');
}

static const struct op_symbol *symbol_of(const struct builder *builder,
					 const struct function *function)
{
	static const struct op_symbol none;

	return function->key.kind == SYMBOL ?
		       &builder->profile->symbols.items[function->key.index] :
		       &none;
}

static char *name_of(const struct builder *builder, const struct function *function)
{
	const struct op_profile *profile = builder->profile;
	uint32_t index = function->key.index;

	switch (function->key.kind) {
	case SYMBOL:
		return op_frame_name(profile, symbol_of(builder, function));
	case APPLICATION:
		return op_strdup(index == OP_NO_APPLICATION ?
					 "all applications" :
					 op_string_pool_text(&profile->strings, index));
	case IMAGE:
		return op_strdup(profile->images.items[index].label);
	default:
		return op_strdup(OP_TRUNCATED_NAME);
	}
}

static const char *kind_of(const struct builder *builder, const struct function *function)
{
	/* The page colours functions by these. An image without one goes by its path. */
	static const char *const kinds[OP_IMAGE_KINDS] = {
		[OP_IMAGE_UNKNOWN] = "unknown", [OP_IMAGE_ANONYMOUS] = "jit",
		[OP_IMAGE_VDSO] = "library",	[OP_IMAGE_SCRIPT] = "script",
		[OP_IMAGE_LABEL] = "unknown",
	};
	const struct op_image *image =
		&builder->profile->images.items[symbol_of(builder, function)->key.image].image;
	const char *suffix = strstr(image->path, ".so");

	if (function->key.kind != SYMBOL)
		return "group";
	if (op_activity_named(image->path).state != OP_THREAD_RUNNING)
		return op_thread_state_names[op_activity_named(image->path).state];
	if (op_image_is_kernel_code(image->kind))
		return "kernel";
	if (image->kind < OP_IMAGE_KINDS && kinds[image->kind])
		return kinds[image->kind];
	return suffix && (!suffix[3] || suffix[3] == '.') ? "library" : "program";
}

static void put_functions(const struct builder *builder, struct op_buffer *json)
{
	struct op_buffer names = { 0 };
	struct op_buffer kinds = { 0 };

	op_each (function, &builder->functions) {
		auto_free char *name = name_of(builder, function);

		op_json_string(&names, NULL, name);
		op_json_string(&kinds, NULL, kind_of(builder, function));
	}
	op_json_open(json, "functions", '{');
	op_json_take_array(json, "name", &names);
	op_json_take_array(json, "kind", &kinds);
	op_json_integers(json, "image", function, &builder->functions,
			 symbol_of(builder, function)->key.image);
	op_json_integers(json, "file", function, &builder->functions,
			 op_html_code_file(builder->code, symbol_of(builder, function)->line.file));
	op_json_integers(json, "line", function, &builder->functions,
			 symbol_of(builder, function)->line.number);
	op_json_close(json, '}');
}

static void put_tree(const struct builder *builder, struct op_buffer *json)
{
	op_json_open(json, "slices", '{');
	op_json_integers(json, "start", slice, &builder->slices, slice->start_ns / OP_MILLISECOND);
	op_json_integers(json, "end", slice, &builder->slices, slice->end_ns / OP_MILLISECOND);
	op_json_close(json, '}');
	op_json_open(json, "nodes", '{');
	op_json_integers(
		json, "back", node, &builder->nodes,
		node->key.parent == NO_PARENT ? 0 : node - builder->nodes.items - node->key.parent);
	op_json_integers(json, "function", node, &builder->nodes, node->key.function);
	op_json_integers(json, "inlined", node, &builder->nodes, node->is_inlined);
	op_json_close(json, '}');
	put_functions(builder, json);
}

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

static void put_heading(const struct builder *builder, const struct op_view_options *options,
			struct op_buffer *json)
{
	const struct op_profile *profile = builder->profile;
	const struct op_manifest *manifest = profile->provenance.recordings.items[0].manifest;
	auto_words struct op_words facts = { 0 };
	auto_words struct op_words notes = { 0 };
	auto_words struct op_words events = { 0 };

	describe_recording(profile, options, &facts, &notes);
	op_name_event_columns(profile, &events);
	op_json_string(json, "title", manifest->runs.items[manifest->runs.count - 1].command_line);
	op_json_strings(json, "facts", &facts);
	op_json_strings(json, "warnings", &profile->provenance.warnings);
	op_json_strings(json, "notes", &notes);
	op_json_strings(json, "events", &events);
	op_json_integers(json, "isWallTime", column, &profile->columns,
			 op_event_is_wall_time(&profile->events.items[column->event].event));
	op_json_key(json, "threshold");
	op_json_put_number(json, options->threshold);
	op_json_flag(json, "hasStacks", builder->has_stacks);
	op_json_flag(json, "hasCode", !options->no_source);
	op_json_flag(json, "groupsArePaths", profile->grouped_by == OP_GROUPED_BY_APPLICATION);
}

void op_html_data(const struct op_profile *profile, const struct op_view_options *options,
		  struct op_buffer *json)
{
	struct builder builder = { .profile = profile,
				   .code = op_html_code_create(profile, options),
				   .lanes = op_html_lanes_create(profile),
				   .has_stacks = op_profile_has_stacks(profile) };

	add_samples(&builder);
	op_json_open(json, NULL, '{');
	put_heading(&builder, options, json);
	put_tree(&builder, json);
	put_samples(&builder.samples[0], "samples", json);
	if (op_profile_is_comparison(profile))
		put_samples(&builder.samples[1], "oldSamples", json);
	else
		op_json_string(json, "oldSamples", NULL);
	op_html_lanes_put(builder.lanes, json);
	op_html_code_put(builder.code, json);
	op_json_close(json, '}');
	op_html_code_destroy(builder.code);
	op_html_lanes_destroy(builder.lanes);
	op_table_deinit(&builder.functions);
	op_table_deinit(&builder.nodes);
	op_vector_deinit(&builder.slices);
	op_table_deinit(&builder.samples[0].table);
	op_table_deinit(&builder.samples[1].table);
}
