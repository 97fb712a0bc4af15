/* Each function between its callers and its callees. */
#include "pp/analysis/function_table.h"

#include "pp/view/text/table.h"

#define RULE "-------------------------------------------------------------------------------\n"

/* Percentages are of all these rows. Callers ascend, so that the largest stand by the function. */
static void print_arcs(struct op_text_table *table, struct op_rows *arcs,
		       const struct op_row *function, bool ascending)
{
	const struct op_profile *profile = table->profile;
	const struct op_ordering ordering = { .reverse = ascending };
	auto_free struct op_amount *all = op_alloc(profile->columns.count, sizeof(*all));

	arcs->grouping = OP_BY_FUNCTION;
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

void op_view_call_graph(const struct op_profile *profile, const struct op_view_options *options,
			FILE *out)
{
	auto_call_graph struct op_call_graph graph = { 0 };

	op_call_graph_build(&graph, profile);
	op_rows_sort(&graph.functions, profile, &options->ordering);

	struct op_text_table table = op_text_table_for(profile, options, &graph.functions, out);

	op_text_table_heading(&table);
	fputs(RULE, out);
	op_each (row, &graph.functions) {
		size_t function = op_call_graph_index(&graph, row);

		if (!op_row_is_wanted(profile, options, row))
			continue;
		print_arcs(&table, &graph.callers[function], row, true);
		op_text_table_row(&table, row, NULL, NULL, "");
		op_vector_push(&graph.callees[function], *row);
		print_arcs(&table, &graph.callees[function], row, false);
		fputs(RULE, out);
	}
}
