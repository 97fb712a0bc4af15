/* Sets samples side by side that differ in event, process, thread or CPU. */
#ifndef PP_COLUMNS_H
#define PP_COLUMNS_H

#include "pp/profile.h"

/* Fills in the axis and the columns. It is an error if more than one of the four varies. */
int op_assign_columns(struct op_profile *profile, struct op_error *err);

/* "tid", "cpu" and so on, as in a profile specification. */
const char *op_axis_name(enum op_axis axis);

/* "cpu:1", "cycles:100000". The caller frees it. */
char *op_column_title(const struct op_profile *profile, enum op_axis axis,
		      const struct op_column *column);

/* The event's period, or the mean one if the kernel adjusted it. */
uint64_t op_mean_period(const struct op_profile_event *event);

#endif
