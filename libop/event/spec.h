/* Event specifications, in all their forms. doc/events.md lists those. */
#ifndef LIBOP_EVENT_SPEC_H
#define LIBOP_EVENT_SPEC_H

#include "libop/event/catalogue.h"
#include "libop/event/event.h"

/* In place of a frequency: the specifications are ocount's, which have no COUNT. */
enum { OP_COUNTING = 0 };

/*
 * An event with no count, or a count of 0, is sampled at the given frequency. The catalogue is
 * completed if need be.
 */
int op_event_parse(struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
		   struct op_event *event, struct op_error *err);

/* None means the default event. Sampling the same event twice is refused. */
int op_event_parse_list(struct op_catalogue *catalogue, const struct op_words *specs,
			uint64_t frequency, struct op_event_list *events, struct op_error *err);

/* The same with this machine's catalogue. */
int op_event_parse_all(const struct op_words *specs, uint64_t frequency,
		       struct op_event_list *events, struct op_error *err);

/* With all five fields. The caller frees it. */
char *op_event_spec(const struct op_event *event);

#endif
