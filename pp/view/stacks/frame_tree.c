#include "pp/view/stacks/frame_tree.h"

void op_frame_tree_init(struct op_frame_tree *tree, const struct op_profile *profile,
			struct op_frame_tree_options options)
{
	*tree = (struct op_frame_tree){ .profile = profile,
					.options = options,
					.has_stacks = op_profile_has_stacks(profile) };
}

void op_frame_tree_deinit(struct op_frame_tree *tree)
{
	op_each (function, &tree->functions)
		free(function->name);
	op_table_deinit(&tree->functions);
	op_table_deinit(&tree->frames);
	op_table_deinit(&tree->nodes);
	op_string_pool_deinit(&tree->made_up_names);
	op_table_deinit(&tree->leaves);
	op_vector_deinit(&tree->expanded);
}

static uint32_t add_node(struct op_frame_tree *tree, uint32_t parent,
			 struct op_tree_frame_key frame)
{
	struct op_frame_node_key key = { parent, op_table_intern(&tree->frames, &frame) };
	uint32_t node = op_table_intern(&tree->nodes, &key);

	tree->nodes.items[node].depth =
		parent == OP_NO_INDEX ? 1 : tree->nodes.items[parent].depth + 1;
	return node;
}

static uint32_t add_made_up_node(struct op_frame_tree *tree, uint32_t parent, const char *name)
{
	struct op_frame_function_key key = { OP_NO_INDEX,
					     op_string_pool_add(&tree->made_up_names, name) };
	struct op_tree_frame_key frame = { .function = op_table_intern(&tree->functions, &key),
					   .inlined_into = OP_NO_INDEX };
	struct op_frame_function *function = &tree->functions.items[frame.function];

	if (!function->name)
		function->name = op_strdup(name);
	return add_node(tree, parent, frame);
}

static bool is_same_file(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

/*
 * A function's file is that of a line that it was executing. The symbol's own line may be in a
 * header, if the function begins with inlined code.
 */
static uint32_t add_function(struct op_frame_tree *tree, uint32_t symbol_index, const char *file)
{
	const struct op_symbol *symbol = &tree->profile->symbols.items[symbol_index];
	struct op_frame_function_key key = { .symbol = symbol_index };
	uint32_t index = op_table_intern(&tree->functions, &key);
	struct op_frame_function *function = &tree->functions.items[index];

	if (!function->name)
		function->name = op_frame_name(tree->profile, symbol);
	if (!function->start.file && symbol->key.kind != OP_SYMBOL_NONE) {
		function->start.file = file;
		if (is_same_file(file, symbol->line.file))
			function->start.number = symbol->line.number;
	}
	return index;
}

static uint32_t add_code_node(struct op_frame_tree *tree, uint32_t parent,
			      struct op_inline_frame code)
{
	const struct op_profile *profile = tree->profile;
	struct op_source_line line = op_frame_line(profile, code);
	struct op_tree_frame_key frame = {
		.function = add_function(tree, op_frame_function(profile, code), line.file),
		.inlined_into = OP_NO_INDEX,
	};

	if (!tree->options.has_lines)
		return add_node(tree, parent, frame);
	if (is_same_file(line.file, tree->functions.items[frame.function].start.file))
		frame.line = line.number;
	frame.inline_depth = code.depth;
	if (code.depth)
		frame.inlined_into = profile->locations.items[code.location].symbol;
	return add_node(tree, parent, frame);
}

uint32_t op_frame_tree_add(struct op_frame_tree *tree, const struct op_profile_sample *sample)
{
	uint32_t node = OP_NO_INDEX;

	if (tree->options.has_groups)
		node = add_made_up_node(tree, node, op_sample_application(tree->profile, sample));

	/* A timeline repeats a stack in many slices, so each is expanded only once. */
	struct op_known_leaf_key key = { sample->key.stack, sample->key.location, node };
	const struct op_known_leaf *known = op_table_find(&tree->leaves, &key);

	if (known)
		return known->node;

	uint32_t root = op_expand_stack(tree->profile, sample, &tree->expanded);

	if (op_root_is_truncated(root, tree->has_stacks))
		node = add_made_up_node(tree, node, OP_TRUNCATED_NAME);
	op_each (code, &tree->expanded)
		node = add_code_node(tree, node, *code);
	op_table_get(&tree->leaves, &key)->node = node;
	return node;
}

/* Roots have 0, and other nodes their parent's index plus one. */
static uint32_t family_of(const struct op_frame_tree *tree, uint32_t node)
{
	uint32_t parent = tree->nodes.items[node].key.parent;

	return parent == OP_NO_INDEX ? 0 : parent + 1;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct op_frame_tree *tree = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;

	if (family_of(tree, a) != family_of(tree, b))
		return OP_COMPARE(family_of(tree, a), family_of(tree, b));

	int by_name = strcmp(tree->functions.items[op_node_function(tree, a)].name,
			     tree->functions.items[op_node_function(tree, b)].name);

	return by_name ?: OP_COMPARE(a, b);
}

uint32_t *op_frame_tree_places(const struct op_frame_tree *tree)
{
	uint32_t count = (uint32_t)tree->nodes.count;
	uint32_t *places = op_alloc(count, sizeof(*places));
	auto_vector OP_VECTOR(uint32_t) sorted = { 0 };

	/* Both are indexed by family. */
	auto_free uint32_t *descendants = op_alloc(count + 1, sizeof(*descendants));
	auto_free uint32_t *next_place = op_alloc(count + 1, sizeof(*next_place));

	for (uint32_t node = count; node-- > 0;) {
		descendants[family_of(tree, node)] += descendants[node + 1] + 1;
		op_vector_push(&sorted, node);
	}

	/* This order has every parent before its children. */
	op_vector_sort_with(&sorted, compare_nodes, tree);
	op_each (node, &sorted) {
		uint32_t family = family_of(tree, *node);

		places[*node] = next_place[family];
		next_place[family] += descendants[*node + 1] + 1;
		next_place[*node + 1] = places[*node] + 1;
	}
	return places;
}

const struct op_profile_image *op_frame_function_image(const struct op_frame_tree *tree,
						       const struct op_frame_function *function)
{
	const struct op_profile *profile = tree->profile;

	if (function->key.symbol == OP_NO_INDEX)
		return NULL;
	return &profile->images.items[profile->symbols.items[function->key.symbol].key.image];
}
