/*
 * The function table has a row for each function in each application. Every view that lists
 * functions builds one, and asks for the optional parts that it shows.
 */
#ifndef PP_ANALYSIS_FUNCTION_TABLE_H
#define PP_ANALYSIS_FUNCTION_TABLE_H

#include "pp/analysis/call_graph.h"

/* Totals and calls cannot be asked for together. */
enum op_function_part {
	OP_WITH_ADDRESSES = 1,
	OP_WITH_TOTALS = 2,
	OP_WITH_CALLS = 4,
};

struct op_function_table {
	/*
	 * The rows are in no particular order, and may be sorted. With OP_WITH_TOTALS their amounts
	 * include their callees, and op_function_self gives the amounts without those.
	 */
	struct op_rows rows;

	/* The rest is private. */
	unsigned parts;
	size_t width;
	struct op_rows addresses;
	struct op_call_graph graph;
};

/* Fails if the profile lacks the stacks that these parts are made from. */
int op_function_table_check(const struct op_profile *profile, unsigned parts, struct op_error *err);

void op_function_table_build(struct op_function_table *table, const struct op_profile *profile,
			     unsigned parts);
void op_function_table_deinit(struct op_function_table *table);
#define auto_function_table op_auto(op_function_table_deinit)

/* Returns the amounts that were sampled in the function itself, one for each column. */
const struct op_amount *op_function_self(const struct op_function_table *table,
					 const struct op_row *function);

/*
 * Returns a row for each of the function's sampled addresses, in ascending order. There are none
 * without OP_WITH_ADDRESSES. The result borrows from the table.
 */
struct op_rows op_function_addresses(const struct op_function_table *table,
				     const struct op_row *function);

/* These need OP_WITH_CALLS. The caller may sort the lists and add to them. */
struct op_rows *op_function_callers(struct op_function_table *table, const struct op_row *function);
struct op_rows *op_function_callees(struct op_function_table *table, const struct op_row *function);

#endif
