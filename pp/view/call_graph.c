/* Each function between its callers and its callees. An arc counts each time it is in a stack. */
#include "pp/call_tree.h"
#include "pp/view/symbol_table.h"

#define RULE "-------------------------------------------------------------------------------\n"

struct arc_key {
	uint32_t caller;
	uint32_t callee;
};

struct arc {
	struct arc_key key;
};

struct graph {
	struct op_call_tree tree;
	struct op_rows functions; /* with their own amounts */
	struct op_amount *arc_amounts;
	struct op_rows *callers; /* by function */
	struct op_rows *callees;
};

static void add_arcs(struct graph *graph)
{
	const struct op_call_tree *tree = &graph->tree;
	OP_TABLE(struct arc) arcs = { 0 };
	size_t columns = tree->columns;

	graph->arc_amounts = op_alloc(tree->calls.count, columns * sizeof(*graph->arc_amounts));
	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];

		if (op_call_is_root(call))
			continue;

		const struct op_call *caller = &tree->calls.items[call->key.caller];
		struct arc_key key = { caller->key.function, call->key.function };
		struct op_amount *arc =
			op_call_is_root(caller) ?
				NULL :
				graph->arc_amounts + op_table_intern(&arcs, &key) * columns;

		for (size_t column = 0; column < columns; column++) {
			op_amount_add(&graph->functions.items[key.callee].amounts[column],
				      tree->self[i * columns + column]);
			if (arc)
				op_amount_add(&arc[column], tree->total[i * columns + column]);
		}
	}
	for (size_t i = 0; i < arcs.count; i++) {
		struct arc_key key = arcs.items[i].key;
		struct op_amount *amounts = graph->arc_amounts + i * columns;

		op_vector_push(
			&graph->callers[key.callee],
			((struct op_row){ graph->functions.items[key.caller].key, amounts, 0 }));
		op_vector_push(
			&graph->callees[key.caller],
			((struct op_row){ graph->functions.items[key.callee].key, amounts, 0 }));
	}
	op_table_deinit(&arcs);
}

/* Percentages are of all these rows. Callers ascend, so that the largest stand by the function. */
static void print_arcs(struct op_symbol_table *table, struct op_rows *arcs,
		       const struct op_row *function, bool ascending)
{
	const struct op_profile *profile = table->profile;
	const struct op_ordering ordering = { .reverse = ascending };
	auto_free struct op_amount *all = op_alloc(profile->columns.count, sizeof(*all));

	arcs->grouping = OP_BY_APPLICATION | OP_BY_IMAGE | OP_BY_SYMBOL;
	op_rows_sort(arcs, profile, &ordering);
	op_each (arc, arcs) {
		for (size_t column = 0; column < profile->columns.count; column++)
			op_amount_add(&all[column], arc->amounts[column]);
	}
	op_each (arc, arcs) {
		fputs("  ", table->line.out);
		op_symbol_table_row(table, arc, all, NULL,
				    arc->amounts == function->amounts ? " [self]" : "");
	}
}

void op_view_call_graph(const struct op_profile *profile, const struct op_view_options *options,
			FILE *out)
{
	struct graph graph = { 0 };

	op_call_tree_build(&graph.tree, profile);
	op_call_tree_rows(&graph.tree, profile, graph.tree.columns, &graph.functions);
	graph.callers = op_alloc(graph.functions.count, sizeof(*graph.callers));
	graph.callees = op_alloc(graph.functions.count, sizeof(*graph.callees));
	add_arcs(&graph);
	op_rows_sort(&graph.functions, profile, &options->ordering);

	struct op_symbol_table table = op_symbol_table_for(profile, options, &graph.functions, out);

	op_symbol_table_heading(&table);
	fputs(RULE, out);
	op_each (row, &graph.functions) {
		size_t function =
			(size_t)(row->amounts - graph.functions.storage) / graph.tree.columns;

		if (op_symbol_table_wants(&table, row)) {
			print_arcs(&table, &graph.callers[function], row, true);
			op_symbol_table_row(&table, row, NULL, NULL, "");
			op_vector_push(&graph.callees[function], *row);
			print_arcs(&table, &graph.callees[function], row, false);
			fputs(RULE, out);
		}
		op_vector_deinit(&graph.callers[function]);
		op_vector_deinit(&graph.callees[function]);
	}
	free(graph.callers);
	free(graph.callees);
	free(graph.arc_amounts);
	op_rows_deinit(&graph.functions);
	op_call_tree_deinit(&graph.tree);
}
