/* The table with a function on each line, which the symbol and call-graph views share. */
#ifndef PP_VIEW_TEXT_TABLE_H
#define PP_VIEW_TEXT_TABLE_H

#include "pp/view/layout.h"

struct op_text_table {
	const struct op_profile *profile;
	const struct op_view_options *options;
	const struct op_function_table *functions;
	struct op_text_line line;
	int address_digits;
	bool shows_image;
	bool shows_application;
};

/* Chooses the cells that these rows need. */
struct op_text_table op_text_table_for(const struct op_profile *profile,
				       const struct op_view_options *options,
				       const struct op_function_table *functions, FILE *out);

/* With the preamble; nothing if the options say so. */
void op_text_table_heading(struct op_text_table *table);

/*
 * Percentages are of whole, or of everything if that is NULL. sums holds the running totals, and
 * may be NULL unless they are shown. The suffix follows the name.
 */
void op_text_table_row(struct op_text_table *table, const struct op_row *row,
		       const struct op_amount *whole, struct op_amount *sums, const char *suffix);

/* The same for one address, without the names. */
void op_text_table_address(struct op_text_table *table, const struct op_row *row,
			   const struct op_amount *whole, struct op_amount *sums);

#endif
