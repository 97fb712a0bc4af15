#include "pp/analysis/inclusive.h"

#include "pp/analysis/call_tree.h"

/*
 * However often a function recurses, a sample counts only for its outermost call. This returns the
 * depth of such a call, starting at 1, and 0 for any other call.
 */
static uint32_t depth_if_outermost(const struct op_call_tree *tree, const struct op_call *call)
{
	uint32_t depth = 1;

	for (const struct op_call *above = &tree->calls.items[call->key.caller];
	     !op_call_is_root(above); above = &tree->calls.items[above->key.caller]) {
		if (above->key.function == call->key.function)
			return 0;
		depth++;
	}
	return depth;
}

void op_inclusive_rows(struct op_rows *rows, const struct op_profile *profile)
{
	auto_call_tree struct op_call_tree tree = { 0 };

	op_call_tree_build(&tree, profile);
	op_call_tree_rows(&tree, profile, 2 * tree.columns, rows);
	for (size_t i = 0; i < tree.calls.count; i++) {
		const struct op_call *call = &tree.calls.items[i];

		if (op_call_is_root(call))
			continue;

		struct op_row *row = &rows->items[call->key.function];
		uint32_t depth = depth_if_outermost(&tree, call);

		if (depth) {
			op_amounts_add(row->amounts, tree.total + i * tree.columns, tree.columns);
			row->depth = OP_MIN(row->depth ?: depth, depth);
		}
		op_amounts_add(row->amounts + tree.columns, tree.self + i * tree.columns,
			       tree.columns);
	}
}
