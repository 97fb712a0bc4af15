/* Each function with its callers and its callees. An arc counts each time it is in a stack. */
#ifndef PP_ANALYSIS_FUNCTION_TABLE_H
#define PP_ANALYSIS_FUNCTION_TABLE_H

#include "pp/analysis/call_tree.h"

struct op_call_graph {
	struct op_rows functions; /* with their own amounts; they may be sorted */
	struct op_rows *callers; /* by op_call_graph_index, with the amounts of the arcs */
	struct op_rows *callees;

	/* Private. */
	struct op_call_tree tree;
	struct op_amount *arc_amounts;
};

/* From stacks, and from the bare arcs that OProfile's recordings have. It needs one of the two. */
int op_call_graph_check(const struct op_profile *profile, struct op_error *err);
void op_call_graph_build(struct op_call_graph *graph, const struct op_profile *profile);
void op_call_graph_deinit(struct op_call_graph *graph);
#define auto_call_graph op_auto(op_call_graph_deinit)

static inline size_t op_call_graph_index(const struct op_call_graph *graph,
					 const struct op_row *function)
{
	return (size_t)(function->amounts - graph->functions.storage) / graph->tree.columns;
}

#endif
