#include "pp/analysis/function_table.h"

struct arc_key {
	uint32_t caller;
	uint32_t callee;
};

struct arc {
	struct arc_key key;
};

struct arcs {
	OP_TABLE(struct arc) table;
};

int op_call_graph_check(const struct op_profile *profile, struct op_error *err)
{
	return profile->arcs.count ? 0 : op_call_tree_check(profile, err);
}

static struct op_amount *amounts_of(struct op_call_graph *graph, struct arcs *arcs,
				    struct arc_key key)
{
	return graph->arc_amounts + op_table_intern(&arcs->table, &key) * graph->tree.columns;
}

static uint32_t function_at(struct op_call_graph *graph, const struct op_profile *profile,
			    const struct op_profile_sample *arc, uint32_t location)
{
	struct op_tree_function_key key = { op_sample_origin(profile, arc)->key.application,
					    profile->locations.items[location].symbol };

	return op_table_intern(&graph->tree.functions, &key);
}

static void add_bare_arcs(struct op_call_graph *graph, const struct op_profile *profile,
			  struct arcs *arcs)
{
	op_each (arc, &profile->arcs) {
		uint32_t column = op_sample_origin(profile, arc)->column;
		struct arc_key key = {
			function_at(graph, profile, arc, op_arc_caller(profile, arc)),
			function_at(graph, profile, arc, arc->key.location),
		};

		op_amount_add(&amounts_of(graph, arcs, key)[column], arc->amount);
	}
}

static void add_calls(struct op_call_graph *graph, struct arcs *arcs)
{
	const struct op_call_tree *tree = &graph->tree;
	size_t columns = tree->columns;

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];

		if (op_call_is_root(call))
			continue;

		const struct op_call *caller = &tree->calls.items[call->key.caller];
		struct arc_key key = { caller->key.function, call->key.function };
		struct op_amount *arc =
			op_call_is_root(caller) ? NULL : amounts_of(graph, arcs, key);

		for (size_t column = 0; column < columns; column++) {
			op_amount_add(&graph->functions.items[key.callee].amounts[column],
				      tree->self[i * columns + column]);
			if (arc)
				op_amount_add(&arc[column], tree->total[i * columns + column]);
		}
	}
}

static void add_row(struct op_rows *rows, const struct op_row *function, struct op_amount *amounts)
{
	rows->grouping = OP_BY_FUNCTION;
	op_vector_push(rows, ((struct op_row){ function->key, .amounts = amounts }));
}

void op_call_graph_build(struct op_call_graph *graph, const struct op_profile *profile)
{
	struct arcs arcs = { 0 };

	op_call_tree_build(&graph->tree, profile);

	size_t columns = graph->tree.columns;

	graph->arc_amounts = op_alloc(graph->tree.calls.count + profile->arcs.count,
				      columns * sizeof(*graph->arc_amounts));
	add_bare_arcs(graph, profile, &arcs);
	op_call_tree_rows(&graph->tree, profile, columns, &graph->functions);
	add_calls(graph, &arcs);
	graph->callers = op_alloc(graph->functions.count, sizeof(*graph->callers));
	graph->callees = op_alloc(graph->functions.count, sizeof(*graph->callees));
	for (size_t i = 0; i < arcs.table.count; i++) {
		struct arc_key key = arcs.table.items[i].key;
		struct op_amount *amounts = graph->arc_amounts + i * columns;

		add_row(&graph->callers[key.callee], &graph->functions.items[key.caller], amounts);
		add_row(&graph->callees[key.caller], &graph->functions.items[key.callee], amounts);
	}
	op_table_deinit(&arcs.table);
}

void op_call_graph_deinit(struct op_call_graph *graph)
{
	for (size_t i = 0; graph->callers && i < graph->functions.count; i++) {
		op_vector_deinit(&graph->callers[i]);
		op_vector_deinit(&graph->callees[i]);
	}
	free(graph->callers);
	free(graph->callees);
	free(graph->arc_amounts);
	op_rows_deinit(&graph->functions);
	op_call_tree_deinit(&graph->tree);
}
