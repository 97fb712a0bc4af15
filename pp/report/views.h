/* The table of views, and how a command line chooses one. */
#ifndef PP_REPORT_VIEWS_H
#define PP_REPORT_VIEWS_H

#include "pp/view/view.h"

/* The table ends with NULL. */
extern const struct op_view *const op_views[];

/* Returns the table's own copy of a name given to --format, or NULL if no view has it. */
const char *op_format_named(const char *name, struct op_error *err);

/* Returns the format that the path's suffix implies, or else "text". The path may be NULL. */
const char *op_format_of_file(const char *path);

/* The format must have come from one of the functions above. */
const struct op_view *op_choose_view(const char *format, const struct op_view_options *options);

#endif
