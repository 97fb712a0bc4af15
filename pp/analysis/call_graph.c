#include "pp/analysis/call_graph.h"

#include "pp/analysis/call_tree.h"
#include "pp/model/stack.h"

struct arc_key {
	uint32_t caller;
	uint32_t callee;
};

struct arc {
	struct arc_key key;
};

struct builder {
	const struct op_profile *profile;
	struct op_call_tree tree;
	OP_TABLE(struct arc) arcs;
	struct op_amount *arc_amounts; /* indexed by arc, and then by column */
};

static struct op_amount *amounts_of(struct builder *builder, struct arc_key key)
{
	return builder->arc_amounts + op_table_intern(&builder->arcs, &key) * builder->tree.columns;
}

static uint32_t function_at(struct builder *builder, const struct op_origin *origin,
			    uint32_t location)
{
	const struct op_profile *profile = builder->profile;
	uint32_t symbol = profile->locations.items[location].symbol;
	struct op_tree_function_key key = { origin->key.application,
					    profile->symbols.items[symbol].counts_as };

	return op_table_intern(&builder->tree.functions, &key);
}

static void add_bare_arcs(struct builder *builder)
{
	op_each (arc, &builder->profile->arcs) {
		const struct op_origin *origin = op_sample_origin(builder->profile, arc);
		struct op_stack_iterator caller = op_stack_begin(builder->profile, arc);
		struct arc_key key;

		op_stack_next(&caller);
		key.caller = function_at(builder, origin, caller.location);
		key.callee = function_at(builder, origin, arc->key.location);
		op_add_sample_to_row(amounts_of(builder, key), builder->profile, arc);
	}
}

static void add_calls(struct builder *builder, struct op_rows *functions)
{
	const struct op_call_tree *tree = &builder->tree;
	size_t columns = tree->columns;

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];

		if (op_call_is_root(call))
			continue;

		const struct op_call *caller = &tree->calls.items[call->key.caller];
		struct arc_key key = { caller->key.function, call->key.function };

		op_amounts_add(functions->items[key.callee].amounts, tree->self + i * columns,
			       columns);
		if (!op_call_is_root(caller))
			op_amounts_add(amounts_of(builder, key), tree->total + i * columns,
				       columns);
	}
}

static struct op_rows *create_lists(size_t count)
{
	struct op_rows *lists = op_alloc(count, sizeof(*lists));

	for (size_t i = 0; i < count; i++)
		lists[i].grouping = OP_BY_FUNCTION;
	return lists;
}

void op_call_graph_build(struct op_call_graph *graph, struct op_rows *functions,
			 const struct op_profile *profile)
{
	struct builder builder = { .profile = profile };

	op_call_tree_build(&builder.tree, profile);

	size_t columns = builder.tree.columns;

	builder.arc_amounts = op_alloc(builder.tree.calls.count + profile->arcs.count,
				       columns * sizeof(*builder.arc_amounts));

	/* Bare arcs can name functions that have no samples, so they come before the rows. */
	add_bare_arcs(&builder);
	op_call_tree_rows(&builder.tree, profile, columns, functions);
	add_calls(&builder, functions);
	op_call_tree_deinit(&builder.tree);

	*graph = (struct op_call_graph){ .function_count = functions->count,
					 .callers = create_lists(functions->count),
					 .callees = create_lists(functions->count),
					 .arc_amounts = builder.arc_amounts };
	for (size_t i = 0; i < builder.arcs.count; i++) {
		struct arc_key key = builder.arcs.items[i].key;
		struct op_amount *amounts = graph->arc_amounts + i * columns;
		struct op_row caller = { functions->items[key.caller].key, .amounts = amounts };
		struct op_row callee = { functions->items[key.callee].key, .amounts = amounts };

		op_vector_push(&graph->callers[key.callee], caller);
		op_vector_push(&graph->callees[key.caller], callee);
	}
	op_table_deinit(&builder.arcs);
}

void op_call_graph_deinit(struct op_call_graph *graph)
{
	for (size_t i = 0; i < graph->function_count; i++) {
		op_vector_deinit(&graph->callers[i]);
		op_vector_deinit(&graph->callees[i]);
	}
	free(graph->callers);
	free(graph->callees);
	free(graph->arc_amounts);
}
