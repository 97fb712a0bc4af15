/*
 * A track is what a viewer shows as one thread: the samples of one thread and one event. Only the
 * busiest threads have their own, so that the number of tracks is bounded.
 */
#ifndef PP_VIEW_STACKS_TRACKS_H
#define PP_VIEW_STACKS_TRACKS_H

#include "pp/model/profile.h"

struct op_track {
	char *name; /* it includes the event, unless that is the only one and counts time */
	const char *program; /* a base name, or NULL if its threads are of several programs */
	int32_t pid; /* these two are 0 if they are unknown, or differ among its threads */
	int32_t tid;
	uint32_t column;
	size_t threads;
};

struct op_tracks {
	OP_VECTOR_FIELDS(struct op_track); /* by event, and then the busiest first */
	uint32_t *by_origin; /* valid for the origins of wanted samples */
};

/*
 * is_wanted has a flag for each sample, and threads without wanted weight get no track. merge is
 * the query's: it can ask for a track for each process, or for a single one.
 */
void op_tracks_init(struct op_tracks *tracks, const struct op_profile *profile,
		    const bool *is_wanted, unsigned merge);
void op_tracks_deinit(struct op_tracks *tracks);

static inline const struct op_profile_event *op_track_event(const struct op_profile *profile,
							    const struct op_track *track)
{
	return &profile->events.items[profile->columns.items[track->column].event];
}

#endif
