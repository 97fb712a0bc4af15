/* Event specifications, in all their forms. doc/events.md lists those. */
#ifndef LIBOP_EVENT_SPEC_H
#define LIBOP_EVENT_SPEC_H

#include "libop/event/catalogue.h"
#include "libop/event/event.h"

/* Pass this as the frequency to parse ocount's specifications, which have no COUNT field. */
enum { OP_COUNTING = 0 };

/*
 * An event with no count, or a count of 0, is sampled at the given frequency. The catalogue is
 * completed if need be.
 */
int op_event_parse(struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
		   struct op_event *event, struct op_error *err);

/* An empty list means the default event. Sampling the same event twice is an error. */
int op_event_parse_list(struct op_catalogue *catalogue, const struct op_words *specs,
			uint64_t frequency, struct op_event_list *events, struct op_error *err);

/* Like op_event_parse_list, with this machine's catalogue. */
int op_event_parse_all(const struct op_words *specs, uint64_t frequency,
		       struct op_event_list *events, struct op_error *err);

/* Formats the event as NAME:COUNT:UNITMASK:KERNEL:USER. The caller frees the result. */
char *op_event_spec(const struct op_event *event);

#endif
