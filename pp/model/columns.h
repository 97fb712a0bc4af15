/* Sorts samples into columns by their event, process, thread or CPU. */
#ifndef PP_MODEL_COLUMNS_H
#define PP_MODEL_COLUMNS_H

#include "pp/model/profile.h"

/* Fills in the profile's axis and columns. It fails if the samples differ along several axes. */
int op_assign_columns(struct op_profile *profile, enum op_column_rule rule, struct op_error *err);

/* Computes the columns' totals again, after samples have been added or removed. */
void op_add_up_columns(struct op_profile *profile);

/* For a view with room for one event: the first column that measures time, or else the first. */
size_t op_main_column(const struct op_profile *profile);

/* Adds a distinct name for each column. The columns must go by event alone. */
void op_name_event_columns(const struct op_profile *profile, struct op_words *names);

/* Returns "nanoseconds" or "count". */
const char *op_weight_unit(const struct op_event *event);

/* Returns "tid", "cpu" and so on, as in a profile specification. */
const char *op_axis_name(enum op_axis axis);

/* Returns a title such as "cpu:1" or "cycles:100000". The caller frees it. */
char *op_column_title(const struct op_profile *profile, enum op_axis axis,
		      const struct op_column *column);

/* Returns the event's period, or the mean period if it was sampled at a frequency. */
uint64_t op_mean_period(const struct op_profile_event *event);

#endif
