/* The stacks of chosen samples, as the tables of functions, frames and nodes that viewers read. */
#ifndef PP_VIEW_STACKS_FRAME_TREE_H
#define PP_VIEW_STACKS_FRAME_TREE_H

#include "pp/model/stack.h"

/* Stands for an index where there is none, such as the parent of a root. */
#define OP_NO_INDEX UINT32_MAX

struct op_frame_function_key {
	uint32_t symbol; /* OP_NO_INDEX for a made-up frame, such as "[truncated]" */
	uint32_t made_up_name; /* an id in made_up_names, or 0 for a symbol */
};

struct op_frame_function {
	struct op_frame_function_key key;
	char *name;
	struct op_source_line start; /* the number is 0 if only the file is known */
};

struct op_tree_frame_key {
	uint32_t function;
	uint32_t line; /* in the function's file, or 0 */
	uint32_t inline_depth;
	uint32_t inlined_into; /* a symbol, or OP_NO_INDEX */
};

struct op_tree_frame {
	struct op_tree_frame_key key;
};

struct op_frame_node_key {
	uint32_t parent; /* a lower index, or OP_NO_INDEX */
	uint32_t frame;
};

struct op_frame_node {
	struct op_frame_node_key key;
	uint32_t depth; /* 1 in a root */
};

struct op_known_leaf_key {
	uint32_t stack;
	uint32_t location;
	uint64_t group; /* the node of its --by group, or OP_NO_INDEX */
};

struct op_known_leaf {
	struct op_known_leaf_key key;
	uint32_t node;
};

struct op_frame_tree_options {
	/* Frames differ by line and inlining. Otherwise frame i is function i. */
	bool has_lines;

	/* Each stack starts with the name of its --by group. */
	bool has_groups;
};

struct op_frame_tree {
	const struct op_profile *profile;
	OP_TABLE(struct op_frame_function) functions;
	OP_TABLE(struct op_tree_frame) frames;
	OP_TABLE(struct op_frame_node) nodes;

	/* The rest is private. */
	struct op_frame_tree_options options;
	bool has_stacks;
	struct op_string_pool made_up_names;
	OP_TABLE(struct op_known_leaf) leaves;
	struct op_inline_frames expanded;
};

void op_frame_tree_init(struct op_frame_tree *tree, const struct op_profile *profile,
			struct op_frame_tree_options options);
void op_frame_tree_deinit(struct op_frame_tree *tree);

/* Adds the sample's stack, and returns the node of its innermost frame. */
uint32_t op_frame_tree_add(struct op_frame_tree *tree, const struct op_profile_sample *sample);

/*
 * Returns each node's place in a flame graph: after its parent, and among its siblings by name.
 * The caller frees the result.
 */
uint32_t *op_frame_tree_places(const struct op_frame_tree *tree);

/* Returns NULL for a made-up frame. */
const struct op_profile_image *op_frame_function_image(const struct op_frame_tree *tree,
						       const struct op_frame_function *function);

static inline uint32_t op_node_function(const struct op_frame_tree *tree, uint32_t node)
{
	return tree->frames.items[tree->nodes.items[node].key.frame].key.function;
}

#endif
