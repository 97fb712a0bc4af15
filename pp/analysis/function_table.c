#include "pp/analysis/function_table.h"

#include "pp/analysis/call_tree.h"
#include "pp/analysis/inclusive.h"

int op_function_table_check(const struct op_profile *profile, unsigned parts, struct op_error *err)
{
	bool needs_stacks =
		(parts & OP_WITH_TOTALS) || ((parts & OP_WITH_CALLS) && !profile->arcs.count);

	return needs_stacks ? op_call_tree_check(profile, err) : 0;
}

void op_function_table_build(struct op_function_table *table, const struct op_profile *profile,
			     unsigned parts)
{
	*table = (struct op_function_table){ .parts = parts, .width = op_profile_width(profile) };
	if (parts & OP_WITH_CALLS)
		op_call_graph_build(&table->graph, &table->rows, profile);
	else if (parts & OP_WITH_TOTALS)
		op_inclusive_rows(&table->rows, profile);
	else
		op_rows_build(&table->rows, profile, OP_BY_FUNCTION);
	if (parts & OP_WITH_ADDRESSES)
		op_rows_build(&table->addresses, profile, OP_BY_FUNCTION | OP_BY_ADDRESS);
}

void op_function_table_deinit(struct op_function_table *table)
{
	op_rows_deinit(&table->rows);
	op_rows_deinit(&table->addresses);
	op_call_graph_deinit(&table->graph);
}

const struct op_amount *op_function_self(const struct op_function_table *table,
					 const struct op_row *function)
{
	return function->amounts + (table->parts & OP_WITH_TOTALS ? table->width : 0);
}

struct op_rows op_function_addresses(const struct op_function_table *table,
				     const struct op_row *function)
{
	if (!table->addresses.count)
		return (struct op_rows){ 0 };
	return op_rows_within(&table->addresses, function, OP_BY_FUNCTION);
}

/* Sorting moves a row but not its amounts, so their place in storage gives its original index. */
static size_t graph_index(const struct op_function_table *table, const struct op_row *function)
{
	return (size_t)(function->amounts - table->rows.storage) / table->width;
}

struct op_rows *op_function_callers(struct op_function_table *table, const struct op_row *function)
{
	return &table->graph.callers[graph_index(table, function)];
}

struct op_rows *op_function_callees(struct op_function_table *table, const struct op_row *function)
{
	return &table->graph.callees[graph_index(table, function)];
}
