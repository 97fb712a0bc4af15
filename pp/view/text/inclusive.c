/* Each function with all that it calls. */
#include "pp/analysis/inclusive.h"

#include "pp/view/text/table.h"

void op_view_inclusive(const struct op_profile *profile, const struct op_view_options *options,
		       FILE *out)
{
	auto_rows struct op_rows rows = { 0 };

	op_inclusive_rows(&rows, profile);
	op_rows_sort(&rows, profile, &options->ordering);

	struct op_text_table table = op_text_table_for(profile, options, &rows, out);

	table.shows_totals = true;
	op_text_table_heading(&table);
	op_each (row, &rows) {
		if (op_row_is_wanted(profile, options, row))
			op_text_table_row(&table, row, NULL, NULL, "");
	}
}
