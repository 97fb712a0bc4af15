/* Lists functions. --details adds their addresses, and --inclusive their totals with callees. */
#include "pp/view/text/table.h"

static void print_details(struct op_text_table *table, const struct op_row *symbol,
			  struct op_rows addresses)
{
	auto_free struct op_amount *sums = op_alloc(table->profile->columns.count, sizeof(*sums));

	op_each (row, &addresses) {
		fputs("  ", table->line.out);
		op_text_table_address(
			table, row, table->options->global_percent ? NULL : symbol->amounts, sums);
	}
}

static int write_symbols(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	auto_free struct op_amount *sums = op_alloc(profile->columns.count, sizeof(*sums));
	auto_function_table struct op_function_table functions = { 0 };

	(void)err;
	op_function_table_build(&functions, profile, op_wanted_parts(options));
	op_rows_sort(&functions.rows, profile, &options->ordering);

	struct op_text_table table = op_text_table_for(profile, options, &functions, out);

	op_text_table_heading(&table);
	op_each (row, &functions.rows) {
		if (!op_text_table_wants(&table, row))
			continue;
		op_text_table_row(&table, row, NULL, sums, "");
		if (options->details)
			print_details(&table, row, op_function_addresses(&functions, row));
	}
	op_text_table_footing(&table);
	return 0;
}

static bool is_asked_for(const struct op_view_options *options)
{
	return options->symbols;
}

const struct op_view op_symbols_view = {
	.format = "text",
	.is_chosen_by = is_asked_for,
	.columns = OP_COLUMNS_BY_ANY_ONE,
	.traits = OP_TEXT_TRAITS | OP_FOLDS_IDLE_THREADS,
	.write = write_symbols,
};
