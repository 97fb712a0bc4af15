/* The syntax of an event specification, before any name in it is looked up. */
#ifndef LIBOP_EVENT_REQUEST_H
#define LIBOP_EVENT_REQUEST_H

#include <stdint.h>

#include "libutil/text.h"

struct op_event_request {
	char *head; /* NAME, rCODE, PMU/TERMS/, libpfm's PMU::NAME, a tracepoint or a probe */
	uint64_t count; /* or 0 */
	uint64_t mask; /* 0 for the event's default */
	struct op_words words; /* unit masks and modifiers */
	bool kernel;
	bool user;
	unsigned precise;

	/* Which syntax the user wrote, so that ocount's label can repeat it. */
	bool has_mask_number;
	bool has_level_numbers;
	bool has_level_letters;
};

/*
 * has_count is false for ocount, whose specifications have no COUNT field. head_length is 0 unless
 * the caller knows it, as for a tracepoint, which looks like a name and a unit mask.
 */
int op_event_request_parse(struct op_event_request *request, const char *spec, size_t head_length,
			   bool has_count, struct op_error *err);
void op_event_request_deinit(struct op_event_request *request);

#endif
