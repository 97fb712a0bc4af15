/* Which time of the recording optop shows: the latest, or one that the user has stepped to. */
#ifndef PP_TOP_RANGE_H
#define PP_TOP_RANGE_H

#include "pp/query/query.h"

struct op_top_range {
	/* What the recording holds. last_ns is 0 until it has enough to show. */
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t window_ns;
	uint64_t first_sampled_ns; /* the start of the first stored window */
	uint64_t last_sampled_ns; /* the end of the last stored window; last_ns goes on after it */
	bool is_recording;

	/* What is shown. */
	uint64_t end_ns;
	uint64_t span_ns;
	bool is_paused;

	/* Set this before the init to have each span begin where the last one ended. */
	bool shows_each_once;
};

/*
 * Reads what the recording holds. Unless the query has times, a live one is followed from its last
 * span, and any other is shown whole. A span of 0 is one window, and at least two seconds.
 */
int op_top_range_init(struct op_top_range *range, const struct op_query *query, uint64_t span_ns,
		      struct op_error *err);

/* Checks for new windows. Returns 1 if the shown time has changed, 0 if not, and -1 on failure. */
int op_top_range_update(struct op_top_range *range, const struct op_query *query,
			struct op_error *err);

/* How long it is until the next window can be expected. */
uint64_t op_top_range_wait(const struct op_top_range *range);

/* Moves by whole spans. That pauses, unless it arrives at the end. */
void op_top_range_step(struct op_top_range *range, int spans);
void op_top_range_follow(struct op_top_range *range);
void op_top_range_zoom(struct op_top_range *range, bool widens);

#endif
