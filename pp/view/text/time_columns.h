/* The columns of numbers in a table of functions with --compare=time. */
#ifndef PP_VIEW_TEXT_TIME_COLUMNS_H
#define PP_VIEW_TEXT_TIME_COLUMNS_H

#include "pp/analysis/time_change.h"
#include "pp/view/layout.h"

/* Describes the two sides, and what the numbers mean. totals are from op_total_amounts. */
void op_print_time_preamble(const struct op_time_judge *judge, const struct op_amount *totals,
			    const struct op_view_options *options, FILE *out);
void op_print_time_headings(const struct op_time_judge *judge, struct op_text_line *line);
void op_print_time_columns(const struct op_time_judge *judge, const struct op_amount *amounts,
			   struct op_text_line *line);

#endif
