/* Looks up what a specification names, in whichever form, for every kind of core. */
#ifndef LIBOP_EVENT_RESOLVE_H
#define LIBOP_EVENT_RESOLVE_H

#include "libop/event/catalogue.h"
#include "libop/event/event.h"
#include "libop/event/request.h"

/*
 * Fills in an empty event's names, unit mask and encodings, and its period if it has one. The event
 * must be deinitialised after a failure too.
 */
int op_event_resolve(const struct op_catalogue *catalogue, const struct op_event_request *request,
		     struct op_event *event, struct op_error *err);

#endif
