/*
 * A label is a synthetic frame, such as "[runnable]" or "[waiting: lock]". It is the innermost
 * frame of a sample of a thread that was not running. So every view and every fleet shows the state
 * without knowing about it.
 */
#ifndef PP_MODEL_LABELS_H
#define PP_MODEL_LABELS_H

#include "pp/model/profile.h"

/* In text views, this label stands for all the time of the threads that never ran. */
#define OP_IDLE_THREADS_NAME "[idle threads]"

struct op_activity {
	enum op_thread_state state;
	char reason[32]; /* empty unless it is waiting */
};

/* Returns the label of a thread that is not running. The caller frees it. */
char *op_label_of(const struct op_activity *activity);

/* The inverse of op_label_of. Any path that is not a label means a running thread. */
struct op_activity op_activity_named(const char *path);
struct op_activity op_sample_activity(const struct op_profile *profile,
				      const struct op_profile_sample *sample);

/* Whether it is under OP_IDLE_THREADS_NAME. */
bool op_is_of_idle_thread(const struct op_profile *profile, const struct op_profile_sample *sample);

/* The name of its row with --by=state or --by=reason. It borrows from the activity. */
const char *op_activity_group(const struct op_activity *activity, enum op_grouped_by grouped_by);

/* Returns the label's location, and adds the label if it is new. It needs no naming. */
uint32_t op_intern_label(struct op_profile *profile, const char *label);

static inline bool op_column_is_wall_time(const struct op_profile *profile, size_t column)
{
	return op_event_is_wall_time(
		&profile->events.items[profile->columns.items[column].event].event);
}

#endif
