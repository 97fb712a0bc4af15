/* --callgraph shows each function between its callers and its callees. */
#include "pp/view/text/table.h"

#define RULE "-------------------------------------------------------------------------------\n"

/*
 * Percentages are shares of these arcs' sum. Callers are printed in ascending order, so that the
 * largest is next to the function.
 */
static void print_arcs(struct op_text_table *table, struct op_rows *arcs,
		       const struct op_row *function, bool ascending)
{
	const struct op_profile *profile = table->profile;
	const struct op_ordering ordering = { .by_change = table->options->ordering.by_change,
					      .reverse = ascending };
	auto_free struct op_amount *all = op_alloc(profile->columns.count, sizeof(*all));

	op_rows_sort(arcs, profile, &ordering);
	op_each (arc, arcs) {
		for (size_t column = 0; column < profile->columns.count; column++)
			op_amount_add(&all[column], arc->amounts[column]);
	}
	op_each (arc, arcs) {
		fputs("  ", table->line.out);
		op_text_table_row(table, arc, table->options->global_percent ? NULL : all, NULL,
				  arc->amounts == function->amounts ? " [self]" : "");
	}
}

static int write_call_graph(const struct op_profile *profile, const struct op_view_options *options,
			    FILE *out, struct op_error *err)
{
	auto_function_table struct op_function_table functions = { 0 };

	(void)err;
	op_function_table_build(&functions, profile, OP_WITH_CALLS);
	op_rows_sort(&functions.rows, profile, &options->ordering);

	struct op_text_table table = op_text_table_for(profile, options, &functions, out);

	op_text_table_heading(&table);
	fputs(RULE, out);
	op_each (row, &functions.rows) {
		struct op_rows *callees = op_function_callees(&functions, row);

		if (!op_text_table_wants(&table, row))
			continue;
		print_arcs(&table, op_function_callers(&functions, row), row, true);
		op_text_table_row(&table, row, NULL, NULL, "");

		/* OProfile lists a function's own samples among its callees. */
		op_vector_push(callees, *row);
		print_arcs(&table, callees, row, false);
		fputs(RULE, out);
	}
	op_text_table_footing(&table);
	return 0;
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->call_graph;
}

const struct op_view op_call_graph_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_ANY_ONE,
	.traits = OP_TEXT_TRAITS | OP_FOLDS_IDLE_THREADS,
	.write = write_call_graph,
};
