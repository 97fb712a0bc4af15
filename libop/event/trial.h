/* The concessions that sampling, counting and listing all make to get an event opened. */
#ifndef LIBOP_EVENT_TRIAL_H
#define LIBOP_EVENT_TRIAL_H

#include "libop/event/event.h"

/* Tries to open all of an event's encodings. Like the functions below, it gives 0 or the errno. */
typedef int op_event_trial(const void *context, struct op_event *event);

/* Whether the errno is a PMU's answer to settings that it does not take. */
static inline bool op_pmu_objects(int code)
{
	return code == EINVAL || code == EOPNOTSUPP;
}

/*
 * Some PMUs insist on exclude_guest, and others refuse it. The code of guests is left out only
 * where it must be, and setup.excludes_guests tells whether it was.
 */
int op_try_guest_filters(struct op_event *event, op_event_trial *trial, const void *context);

/* If some kinds of core refuse the event and others take it, only the latter are kept. */
int op_try_kinds_of_core(struct op_event *event, op_event_trial *trial, const void *context);

/* Whether the event leaves out the code of virtual machines, and this machine can run some. */
bool op_event_misses_guests(const struct op_event *event);

#endif
