/* The formats that opreport writes, and what each needs and takes. */
#ifndef PP_REPORT_VIEWS_H
#define PP_REPORT_VIEWS_H

#include "pp/view/view.h"

enum op_format_trait {
	OP_TAKES_DETAILS = 1 << 0,
	OP_TAKES_CALL_GRAPH = 1 << 1,
	OP_TAKES_INCLUSIVE = 1 << 2,
	OP_TAKES_COMPARISON = 1 << 3,
	OP_TAKES_ORDER = 1 << 4,
	OP_SHOWS_STACKS = 1 << 5, /* whole, with inlined functions */
	OP_SHOWS_LINES = 1 << 6, /* wherever there are any */
	OP_SHOWS_CODE = 1 << 7, /* and time */
	OP_GOES_BY_COMM = 1 << 8,
	OP_IS_BINARY = 1 << 9,
};

struct op_format {
	const char *name;
	const char *suffixes[2]; /* of the files that imply it, the usual one first; or NULL */
	op_view *print;
	op_view_check *check; /* or NULL */
	enum op_column_rule columns;
	unsigned traits;
};

extern const struct op_format *const op_text_format;

const struct op_format *op_format_named(const char *name, struct op_error *err);

/* By the end of its name, which may be NULL. */
const struct op_format *op_format_of_file(const char *path);

#endif
