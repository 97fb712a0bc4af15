/* Finds the callers and callees of each function. Views get them from the function table. */
#ifndef PP_ANALYSIS_CALL_GRAPH_H
#define PP_ANALYSIS_CALL_GRAPH_H

#include "pp/analysis/rows.h"

/*
 * Both arrays are indexed by function. Each of their rows is an arc: its key names the function at
 * the other end, and its amounts count a sample once for each time the arc is in its stack.
 */
struct op_call_graph {
	size_t function_count;
	struct op_rows *callers;
	struct op_rows *callees;
	struct op_amount *arc_amounts;
};

/*
 * Reads the stacks, and the bare arcs that OProfile's recordings have instead. It also makes a row
 * with the self amounts of each function. The rows are in the order of the graph's indexes.
 */
void op_call_graph_build(struct op_call_graph *graph, struct op_rows *functions,
			 const struct op_profile *profile);
void op_call_graph_deinit(struct op_call_graph *graph);

#endif
