/* Merges the profile's stacks into a tree. Each node is a call: a function, reached by one path. */
#ifndef PP_ANALYSIS_CALL_TREE_H
#define PP_ANALYSIS_CALL_TREE_H

#include "pp/analysis/rows.h"

#define OP_NO_CALL UINT32_MAX

/*
 * A root has no caller and no function. Each application has one for its whole stacks, and one for
 * its truncated stacks.
 */
struct op_call_key {
	uint32_t caller;
	uint32_t function; /* an index into functions; in a root, it only makes the key unique */
};

struct op_call {
	struct op_call_key key;
	uint32_t application; /* a string id, or OP_NO_APPLICATION */
	bool is_truncated; /* only in a root */
	bool is_inlined;

	/* Whether --include-symbols or --exclude-symbols matches it or any of its callers. */
	bool is_included;
	bool is_excluded;
};

struct op_tree_function_key {
	uint32_t application;
	uint32_t symbol;
};

struct op_tree_function {
	struct op_tree_function_key key;
};

/* A call always has a higher index than its caller. */
struct op_call_tree {
	OP_TABLE(struct op_call) calls;
	OP_TABLE(struct op_tree_function) functions;
	uint32_t *leaves; /* for each of the profile's samples, the call that it ends in */
	size_t columns;
	struct op_amount *self; /* this and total are indexed by call, and then by column */
	struct op_amount *total;
};

/* The check fails if the profile has no stacks. In the tree, inlined functions are calls too. */
int op_call_tree_check(const struct op_profile *profile, struct op_error *err);
void op_call_tree_build(struct op_call_tree *tree, const struct op_profile *profile);
void op_call_tree_deinit(struct op_call_tree *tree);
#define auto_call_tree op_auto(op_call_tree_deinit)

static inline bool op_call_is_root(const struct op_call *call)
{
	return call->key.caller == OP_NO_CALL;
}

/* Whether stacks that end here pass the filters on functions. */
static inline bool op_call_is_wanted(const struct op_call *call)
{
	return call->is_included && !call->is_excluded;
}

/* Removes the samples whose stacks do not pass those filters. */
void op_drop_unwanted_stacks(struct op_profile *profile);

/* Makes a row for each of the tree's functions, in the same order, with that many zero amounts. */
void op_call_tree_rows(const struct op_call_tree *tree, const struct op_profile *profile,
		       size_t amounts, struct op_rows *rows);

#endif
