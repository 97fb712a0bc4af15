/* Event specifications: NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]. */
#ifndef LIBOP_EVENT_SPEC_H
#define LIBOP_EVENT_SPEC_H

#include "libop/event/catalogue.h"
#include "libop/event/event.h"

/* In place of a frequency: the specifications are ocount's, which have no COUNT. */
enum { OP_COUNTING = 0 };

/* Adds the items of a comma list of specifications. */
#define op_event_split_list op_words_add_list

/*
 * Also takes "default", and oprofiled's NAME:CODE:COUNTER:COUNT:UNITMASK:KERNEL:USER. An event
 * with no count, or a count of 0, is sampled at the given frequency.
 */
int op_event_parse(const struct op_catalogue *catalogue, const char *spec, uint64_t frequency,
		   struct op_event *event, struct op_error *err);

/* Loads the catalogue and parses every spec; none means the default event. Refuses repeats. */
int op_event_parse_all(const struct op_words *specs, uint64_t frequency,
		       struct op_event_list *events, struct op_error *err);

/* With all five fields. The caller frees it. */
char *op_event_spec(const struct op_event *event);

#endif
