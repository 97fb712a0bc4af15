/* probe:FILE:FUNCTION events, which count the calls of a function in a program or library. */
#ifndef LIBOP_EVENT_PROBE_H
#define LIBOP_EVENT_PROBE_H

#include "libop/event/event.h"

/*
 * Finds the function. The event cannot be opened until its probe has been defined in tracefs, which
 * gives it its config.
 */
int op_probe_resolve(const char *name, struct op_event *event, struct op_error *err);

/* Adds the name of an event for each function of the file, in order. */
int op_probes_list(const char *file, struct op_words *names, struct op_error *err);

#endif
