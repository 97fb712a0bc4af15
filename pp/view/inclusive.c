/* For each function, the samples in it and those in it or anything that it called. */
#include "pp/call_tree.h"
#include "pp/view/symbol_table.h"

/* A stack counts once for a function however often it recurses: at its outermost call. */
static bool is_outermost_call(const struct op_call_tree *tree, const struct op_call *call)
{
	for (const struct op_call *above = &tree->calls.items[call->key.caller];
	     !op_call_is_root(above); above = &tree->calls.items[above->key.caller]) {
		if (above->key.function == call->key.function)
			return false;
	}
	return true;
}

/* Each row gets its totals, by which it is sorted, and then its own amounts. */
static void add_up(const struct op_call_tree *tree, struct op_rows *rows)
{
	size_t columns = tree->columns;

	for (size_t i = 0; i < tree->calls.count; i++) {
		const struct op_call *call = &tree->calls.items[i];

		if (op_call_is_root(call))
			continue;

		struct op_amount *amounts = rows->items[call->key.function].amounts;
		bool is_outermost = is_outermost_call(tree, call);

		for (size_t column = 0; column < columns; column++) {
			if (is_outermost)
				op_amount_add(&amounts[column], tree->total[i * columns + column]);
			op_amount_add(&amounts[columns + column], tree->self[i * columns + column]);
		}
	}
}

void op_view_inclusive(const struct op_profile *profile, const struct op_view_options *options,
		       FILE *out)
{
	auto_call_tree struct op_call_tree tree = { 0 };
	auto_rows struct op_rows rows = { 0 };

	op_call_tree_build(&tree, profile);
	op_call_tree_rows(&tree, profile, 2 * tree.columns, &rows);
	add_up(&tree, &rows);
	op_rows_sort(&rows, profile, &options->ordering);

	struct op_symbol_table table = op_symbol_table_for(profile, options, &rows, out);

	table.shows_totals = true;
	op_symbol_table_heading(&table);
	op_each (row, &rows) {
		if (op_symbol_table_wants(&table, row))
			op_symbol_table_row(&table, row, NULL, NULL, "");
	}
}
