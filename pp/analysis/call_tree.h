/* The profile's stacks as a tree of functions, which all call-graph views read. */
#ifndef PP_ANALYSIS_CALL_TREE_H
#define PP_ANALYSIS_CALL_TREE_H

#include "pp/analysis/rows.h"

#define OP_NO_CALL UINT32_MAX

/* A root has no caller and no function: it stands for one application's whole or other stacks. */
struct op_call_key {
	uint32_t caller;
	uint32_t function; /* an index into functions; in a root, the same for all it holds */
};

struct op_call {
	struct op_call_key key;
	uint32_t application; /* a string id, or OP_NO_APPLICATION */
	bool is_truncated; /* only in a root */
	bool is_inlined;

	/* By --include-symbols and --exclude-symbols: whether it or a caller is so. */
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

/* A call comes after its caller. */
struct op_call_tree {
	OP_TABLE(struct op_call) calls;
	OP_TABLE(struct op_tree_function) functions;
	uint32_t *leaves; /* for each of the profile's samples, the call that it ends in */
	size_t columns;
	struct op_amount *self; /* by call, then column */
	struct op_amount *total;
};

/* Inlined functions are calls too, if the profile has them. It is an error if it has no stacks. */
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

/* One row for each function, in their order, with room for so many amounts, all zero. */
void op_call_tree_rows(const struct op_call_tree *tree, const struct op_profile *profile,
		       size_t amounts, struct op_rows *rows);

#endif
