/* Sets samples side by side that differ in event, process, thread or CPU. */
#ifndef PP_MODEL_COLUMNS_H
#define PP_MODEL_COLUMNS_H

#include "pp/model/profile.h"

/* Fills in the axis and the columns. A table can show only one of the four varying. */
int op_assign_columns(struct op_profile *profile, enum op_column_rule rule, struct op_error *err);

/* Works their totals out again. */
void op_add_up_columns(struct op_profile *profile);

/* The events' names, made distinct, for columns that go by event alone. */
void op_name_event_columns(const struct op_profile *profile, struct op_words *names);

/* "nanoseconds" or "count". */
const char *op_weight_unit(const struct op_event *event);

/* "tid", "cpu" and so on, as in a profile specification. */
const char *op_axis_name(enum op_axis axis);

/* "cpu:1", "cycles:100000". The caller frees it. */
char *op_column_title(const struct op_profile *profile, enum op_axis axis,
		      const struct op_column *column);

/* The event's period, or the mean one if the kernel adjusted it. */
uint64_t op_mean_period(const struct op_profile_event *event);

#endif
