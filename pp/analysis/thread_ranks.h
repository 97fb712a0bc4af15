/* Ranks a profile's threads by their work, for views that give the busiest a place of their own. */
#ifndef PP_ANALYSIS_THREAD_RANKS_H
#define PP_ANALYSIS_THREAD_RANKS_H

#include "pp/model/profile.h"

#define OP_NO_RANK UINT32_MAX

/* Without ids in the recording, the threads that have one name count as one. */
enum op_thread_grouping {
	OP_THREADS_OVERALL,
	OP_THREADS_BY_EVENT_AND_PROGRAM, /* each event's threads are ranked after the last one's */
};

struct op_thread_ranks {
	/*
	 * The threads that have samples, the busiest first. A rename or an exec gives a thread
	 * several origins, and its heaviest one stands for it.
	 */
	OP_VECTOR(const struct op_origin *) threads;

	/* For each origin, the index of its thread. It is OP_NO_RANK if that has no samples. */
	uint32_t *by_origin;
};

/* is_wanted has a flag for each sample. If it is NULL, all samples count. */
struct op_thread_ranks op_rank_threads(const struct op_profile *profile, const bool *is_wanted,
				       enum op_thread_grouping grouping);
void op_thread_ranks_deinit(struct op_thread_ranks *ranks);

/* Turns a value for each ranked thread into one for each origin. The caller frees the result. */
uint32_t *op_thread_ranks_spread(const struct op_thread_ranks *ranks,
				 const struct op_profile *profile, const uint32_t *by_rank);

#endif
