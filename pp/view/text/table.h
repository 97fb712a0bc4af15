/* The table with a function on each line, which the symbol and call-graph views share. */
#ifndef PP_VIEW_TEXT_TABLE_H
#define PP_VIEW_TEXT_TABLE_H

#include "pp/view/text/time_columns.h"

struct op_text_table {
	const struct op_profile *profile;
	const struct op_view_options *options;
	const struct op_function_table *functions;
	struct op_text_line line;
	struct op_time_judge judge; /* with --compare=time */
	size_t hidden_rows;
	int address_digits;
	bool shows_image;
	bool shows_application;
};

/* Chooses the columns of text that these functions need. */
struct op_text_table op_text_table_for(const struct op_profile *profile,
				       const struct op_view_options *options,
				       const struct op_function_table *functions, FILE *out);

/* Prints the preamble and the headings, unless --no-header was given, and any row of totals. */
void op_text_table_heading(struct op_text_table *table);

/* Applies op_row_is_wanted, and hides small changes within noise. The footing counts those. */
bool op_text_table_wants(struct op_text_table *table, const struct op_row *row);
void op_text_table_footing(struct op_text_table *table);

/*
 * Percentages are shares of whole, or of the columns' totals if that is NULL. sums holds the
 * running totals, and may be NULL unless they are shown. The suffix follows the function's name.
 */
void op_text_table_row(struct op_text_table *table, const struct op_row *row,
		       const struct op_amount *whole, struct op_amount *sums, const char *suffix);

/* Prints the same for one address, but without the names. */
void op_text_table_address(struct op_text_table *table, const struct op_row *row,
			   const struct op_amount *whole, struct op_amount *sums);

#endif
