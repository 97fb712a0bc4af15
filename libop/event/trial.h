/* Fallbacks for opening an event, shared by sampling, counting and listing. */
#ifndef LIBOP_EVENT_TRIAL_H
#define LIBOP_EVENT_TRIAL_H

#include "libop/event/event.h"

/* Tries to open all of an event's encodings. It and the functions below return 0 or an errno. */
typedef int op_event_trial(const void *context, struct op_event *event);

/* Whether the errno means that the PMU rejects the event's settings. */
static inline bool op_pmu_objects(int code)
{
	return code == EINVAL || code == EOPNOTSUPP;
}

/* Whether the errno means that no PMU here can count the event. */
static inline bool op_means_no_counter(int code)
{
	return code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == ENXIO;
}

/*
 * Some PMUs require exclude_guest and others reject it, so this tries both. Guests are excluded
 * only if they must be, and setup.excludes_guests records the choice.
 */
int op_try_guest_filters(struct op_event *event, op_event_trial *trial, const void *context);

/* If some kinds of core refuse the event and others take it, only the latter are kept. */
int op_try_kinds_of_core(struct op_event *event, op_event_trial *trial, const void *context);

/* Whether the event leaves out the code of virtual machines, and this machine can run some. */
bool op_event_misses_guests(const struct op_event *event);

#endif
