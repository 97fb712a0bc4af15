/* Samples by function, and with --details by address within each. */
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

void op_view_symbols(const struct op_profile *profile, const struct op_view_options *options,
		     FILE *out)
{
	auto_free struct op_amount *sums = op_alloc(profile->columns.count, sizeof(*sums));
	auto_rows struct op_rows symbols = { 0 };
	auto_rows struct op_rows addresses = { 0 };

	op_rows_build(&symbols, profile, OP_BY_FUNCTION);
	op_rows_sort(&symbols, profile, &options->ordering);
	if (options->details)
		op_rows_build(&addresses, profile, OP_BY_FUNCTION | OP_BY_ADDRESS);

	struct op_text_table table = op_text_table_for(profile, options, &symbols, out);

	op_text_table_heading(&table);
	op_each (row, &symbols) {
		if (!op_row_is_wanted(profile, options, row))
			continue;
		op_text_table_row(&table, row, NULL, sums, "");
		if (options->details)
			print_details(&table, row, op_rows_within(&addresses, row, OP_BY_FUNCTION));
	}
}
