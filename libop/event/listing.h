/* The list of events, as ophelp and opcontrol --list-events print it. */
#ifndef LIBOP_EVENT_LISTING_H
#define LIBOP_EVENT_LISTING_H

#include "libop/event/catalogue.h"

enum op_availability { OP_UNTRIED, OP_AVAILABLE, OP_UNAVAILABLE, OP_NOT_PERMITTED };

struct op_listed_event {
	const struct op_event_description *event;
	char *description; /* with its aliases, and the kinds of core if some lack it */
	enum op_availability availability;
};

struct op_listing {
	OP_VECTOR_FIELDS(struct op_listed_event);
	char *title;
	const char *introduction;
	uint32_t all_counters; /* a bitmask with one bit for each counter */

	/* There are thousands of these, and they have only names. */
	struct op_words tracepoints;
	char *why_no_tracepoints; /* or NULL */
};

/*
 * Lists each event once, and tries to open it if the catalogue is this machine's. If there are
 * words, an event must mention them all. The listing borrows from the catalogue.
 */
void op_listing_init(struct op_listing *listing, struct op_catalogue *catalogue,
		     const struct op_words *words);
void op_listing_deinit(struct op_listing *listing);

void op_listing_print(const struct op_listing *listing, FILE *out);
void op_listing_print_xml(const struct op_listing *listing, FILE *out);

#endif
