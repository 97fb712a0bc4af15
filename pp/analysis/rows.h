/* Adds a profile's samples up into the rows of a table, and sorts them. */
#ifndef PP_ANALYSIS_ROWS_H
#define PP_ANALYSIS_ROWS_H

#include "pp/model/profile.h"

/* The fields by which samples are grouped into rows. */
enum op_row_grouping {
	OP_BY_APPLICATION = 1,
	OP_BY_IMAGE = 2,
	OP_BY_SYMBOL = 4,
	OP_BY_ADDRESS = 8,
	OP_BY_FUNCTION = OP_BY_APPLICATION | OP_BY_IMAGE | OP_BY_SYMBOL,
};

/* Fields that are not in the grouping are 0. */
struct op_row_key {
	union {
		const char *application;
		uint64_t padding; /* keys are hashed as bytes, so leave no hole on 32-bit CPUs */
	};
	uint32_t image;
	uint32_t symbol;
	uint64_t address;
};

struct op_row {
	struct op_row_key key;
	struct op_amount *amounts; /* by column */
	uint32_t location; /* any one of the row's locations */
	uint32_t depth; /* the depth of its outermost call, or 0; it breaks ties */
};

struct op_rows {
	OP_VECTOR_FIELDS(struct op_row);
	unsigned grouping;
	struct op_amount *storage;
};

/* The rows are sorted by key, so those of one application, image or function lie together. */
void op_rows_build(struct op_rows *rows, const struct op_profile *profile, unsigned grouping);
void op_rows_sort_by_key(struct op_rows *rows);

/* Adds rows up into a coarser grouping. The fine rows must be sorted by key. */
void op_rows_coarsen(struct op_rows *coarse, const struct op_rows *fine,
		     const struct op_profile *profile, unsigned grouping);
void op_rows_deinit(struct op_rows *rows);
#define auto_rows op_auto(op_rows_deinit)

/*
 * Returns the rows that make up the parent, which is a row with a coarser grouping. The result
 * borrows from rows. Those must be sorted by key, though earlier results may have been sorted anew.
 */
struct op_rows op_rows_within(const struct op_rows *rows, const struct op_row *parent,
			      unsigned parent_grouping);

enum op_sort_key {
	OP_SORT_SAMPLES,
	OP_SORT_IMAGE,
	OP_SORT_APPLICATION,
	OP_SORT_SYMBOL,
	OP_SORT_LINE,
	OP_SORT_ADDRESS,
	OP_SORT_KEYS,
};

struct op_ordering {
	enum op_sort_key first[OP_SORT_KEYS]; /* the other keys follow, in the enum's order */
	size_t first_count;
	bool by_change; /* OP_SORT_SAMPLES goes by the change in time, either way */
	bool reverse;
	bool whole_paths;
};

int op_ordering_add(struct op_ordering *ordering, const char *list, struct op_error *err);
void op_rows_sort(struct op_rows *rows, const struct op_profile *profile,
		  const struct op_ordering *ordering);

#endif
