#include "pp/view/page/data.h"

#include "libutil/json.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "pp/analysis/call_tree.h"
#include "pp/analysis/own_code.h"
#include "pp/model/comparison.h"
#include "pp/model/labels.h"
#include "pp/model/stack.h"
#include "pp/view/page/code.h"
#include "pp/view/page/heading.h"
#include "pp/view/page/lanes.h"
#include "pp/view/page/lines.h"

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

/*
 * A subject is everything about a sample except its time. It recurs in many slices, so it is stored
 * once.
 */
struct subject_key {
	uint32_t node;
	uint32_t column;
	int32_t location;
	uint32_t lane;
	uint32_t state;
	uint32_t inlined_depth;
	struct op_html_chains lines;
};

struct subject {
	struct subject_key key;
	uint32_t latest_sample; /* its index plus one, or 0 */
};

struct sample {
	uint32_t subject;
	uint32_t slice;
	struct op_amount amount;
};

/* Only a comparison has an old side. */
struct side {
	OP_VECTOR(struct op_slice) slices; /* in order */
	OP_TABLE(struct subject) subjects;
	OP_VECTOR(struct sample) samples;
};

struct builder {
	const struct op_profile *profile;
	struct op_html_code *code;
	struct op_html_lanes *lanes;
	struct op_html_lines *lines;
	bool has_stacks;
	OP_TABLE(struct function) functions;
	OP_TABLE(struct node) nodes;
	struct side sides[OP_SIDES];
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

static void sort_slices(struct builder *builder)
{
	op_each (slice, &builder->profile->slices)
		op_vector_push(&builder->sides[OP_NEW].slices, *slice);
	op_each (slice, &builder->profile->baseline.slices)
		op_vector_push(&builder->sides[OP_OLD].slices, *slice);
	for (size_t i = 0; i < OP_SIDES; i++)
		op_vector_sort(&builder->sides[i].slices, compare_slices);
}

/* Samples come mostly in time order. The page adds up any that are not merged here. */
static void add_amount(struct side *side, const struct subject_key *key, uint32_t slice,
		       struct op_amount amount)
{
	uint32_t index = op_table_intern(&side->subjects, key);
	uint32_t *latest = &side->subjects.items[index].latest_sample;

	if (!*latest || side->samples.items[*latest - 1].slice != slice) {
		op_vector_push(&side->samples,
			       ((struct sample){ .subject = index, .slice = slice }));
		*latest = (uint32_t)side->samples.count;
	}
	op_amount_add(&side->samples.items[*latest - 1].amount, amount);
}

static void add_sample(struct builder *builder, const struct op_profile_sample *sample,
		       uint32_t node)
{
	const struct op_profile *profile = builder->profile;
	const struct op_origin *origin = op_sample_origin(profile, sample);
	bool is_old = op_origin_side(origin) == OP_OLD;
	struct side *side = &builder->sides[op_origin_side(origin)];
	const struct op_slice *slices =
		is_old ? profile->baseline.slices.items : profile->slices.items;
	uint64_t time = slices[sample->key.slice].key;
	struct subject_key subject = {
		.node = node,
		.column = origin->column % (uint32_t)profile->columns.count,
		.location = op_html_code_location(builder->code, sample->key.location),
		.lane = op_html_lane_of(builder->lanes, sample),
		.state = op_sample_activity(profile, sample).state,
		.inlined_depth = op_sample_location(profile, sample)->inlined_count,
		.lines = { -1, -1 },
	};

	/* The old side's lines may be those of another version of the file. */
	if (!is_old)
		subject.lines = op_html_lines_of(builder->lines, sample);
	add_amount(side, &subject, (uint32_t)op_vector_count_up_to(&side->slices, key, time) - 1,
		   sample->amount);
}

static void add_samples(struct builder *builder, const struct op_view_options *options)
{
	const struct op_profile *profile = builder->profile;
	auto_call_tree struct op_call_tree tree = { 0 };

	sort_slices(builder);
	op_call_tree_build(&tree, profile);
	builder->lines = op_html_lines_create(profile, &tree, builder->code, !options->no_source);

	auto_free uint32_t *node_of = add_nodes(builder, &tree);

	for (size_t i = 0; i < profile->samples.count; i++) {
		if (op_call_is_wanted(&tree.calls.items[tree.leaves[i]]))
			add_sample(builder, &profile->samples.items[i], node_of[tree.leaves[i]]);
	}
}

static void put_samples(const struct side *side, const char *name, struct op_buffer *json)
{
	op_json_open(json, name, '{');
	op_json_open(json, "subjects", '{');
	op_json_integers(json, "node", subject, &side->subjects, subject->key.node);
	op_json_integers(json, "event", subject, &side->subjects, subject->key.column);
	op_json_integers(json, "location", subject, &side->subjects, subject->key.location);
	op_json_integers(json, "inlinedDepth", subject, &side->subjects,
			 subject->key.inlined_depth);
	op_json_integers(json, "ownLines", subject, &side->subjects, subject->key.lines.own);
	op_json_integers(json, "callLines", subject, &side->subjects, subject->key.lines.callers);
	op_json_integers(json, "lane", subject, &side->subjects, subject->key.lane);
	op_json_integers(json, "state", subject, &side->subjects, subject->key.state);
	op_json_close(json, '}');
	op_json_integers(json, "subject", sample, &side->samples, sample->subject);
	op_json_integers(json, "slice", sample, &side->samples, sample->slice);
	op_json_integers(json, "count", sample, &side->samples, sample->amount.count);
	op_json_integers(json, "weight", sample, &side->samples, sample->amount.weight);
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
	const char *name = op_base_name(image->path);

	if (function->key.kind != SYMBOL)
		return "group";
	if (op_activity_named(image->path).state != OP_THREAD_RUNNING)
		return op_thread_state_names[op_activity_named(image->path).state];
	if (op_image_is_kernel_code(image->kind))
		return "kernel";
	if (image->kind < OP_IMAGE_KINDS && kinds[image->kind])
		return kinds[image->kind];
	return op_has_suffix(name, ".so") || strstr(name, ".so.") ? "library" : "program";
}

static uint32_t function_id(void *context, uint32_t symbol)
{
	struct builder *builder = context;

	return op_table_intern(&builder->functions, &((struct function_key){ SYMBOL, symbol }));
}

static void put_functions(const struct builder *builder, struct op_buffer *json)
{
	struct op_buffer names = { 0 };
	struct op_buffer kinds = { 0 };
	auto_own_code struct op_own_code own = { 0 };

	op_own_code_init(&own, builder->profile);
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
	op_json_integers(json, "isOwn", function, &builder->functions,
			 function->key.kind == SYMBOL &&
				 op_is_own_function(&own, function->key.index));
	op_json_close(json, '}');
}

static void put_slices(const struct side *side, const char *name, struct op_buffer *json)
{
	op_json_open(json, name, '{');
	op_json_integers(json, "start", slice, &side->slices, slice->start_ns / OP_MILLISECOND);
	op_json_integers(json, "end", slice, &side->slices, slice->end_ns / OP_MILLISECOND);
	op_json_close(json, '}');
}

static void put_marks(const struct op_provenance *provenance, struct op_buffer *json)
{
	op_json_open(json, "marks", '[');
	op_each (mark, &provenance->marks) {
		op_json_open(json, NULL, '{');
		op_json_string(json, "text", mark->text);
		op_json_count(json, "start", mark->start_ns / OP_MILLISECOND);
		op_json_count(json, "end", mark->end_ns / OP_MILLISECOND);
		op_json_close(json, '}');
	}
	op_json_close(json, ']');
}

static void put_tree(const struct builder *builder, struct op_buffer *json)
{
	op_json_open(json, "nodes", '{');
	op_json_integers(
		json, "back", node, &builder->nodes,
		node->key.parent == NO_PARENT ? 0 : node - builder->nodes.items - node->key.parent);
	op_json_integers(json, "function", node, &builder->nodes, node->key.function);
	op_json_integers(json, "inlined", node, &builder->nodes, node->is_inlined);
	op_json_close(json, '}');
	put_functions(builder, json);
}

static void put_old_side(const struct builder *builder, const struct op_view_options *options,
			 struct op_buffer *json)
{
	put_samples(&builder->sides[OP_OLD], "oldSamples", json);
	op_json_open(json, "comparison", '{');
	op_html_put_sides(builder->profile, options, json);
	put_slices(&builder->sides[OP_OLD], "oldSlices", json);
	op_json_close(json, '}');
}

void op_html_data(const struct op_profile *profile, const struct op_view_options *options,
		  struct op_buffer *json)
{
	struct builder builder = { .profile = profile,
				   .code = op_html_code_create(profile, options),
				   .lanes = op_html_lanes_create(profile),
				   .has_stacks = op_profile_has_stacks(profile) };

	add_samples(&builder, options);
	op_json_open(json, NULL, '{');
	op_html_put_heading(profile, options, json);
	put_slices(&builder.sides[OP_NEW], "slices", json);
	put_marks(&profile->provenance, json);
	put_tree(&builder, json);
	put_samples(&builder.sides[OP_NEW], "samples", json);
	if (op_profile_is_comparison(profile))
		put_old_side(&builder, options, json);
	else
		op_json_null(json, "oldSamples");
	op_html_lanes_put(builder.lanes, json);
	op_html_lines_put(builder.lines, function_id, &builder, json);
	op_html_code_put(builder.code, json);
	op_json_close(json, '}');
	op_html_lines_destroy(builder.lines);
	op_html_code_destroy(builder.code);
	op_html_lanes_destroy(builder.lanes);
	op_table_deinit(&builder.functions);
	op_table_deinit(&builder.nodes);
	for (size_t i = 0; i < OP_SIDES; i++) {
		op_vector_deinit(&builder.sides[i].slices);
		op_table_deinit(&builder.sides[i].subjects);
		op_vector_deinit(&builder.sides[i].samples);
	}
}
