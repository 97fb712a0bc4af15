/*
 * Lays a profile out for viewers that have a track for each thread and a time axis.
 *
 * A recording has sums for each window, and not the order of its samples. So the axis is made of
 * steps, each of one or more windows, and within a step the stacks are sorted.
 */
#ifndef PP_VIEW_STACKS_TIMELINE_H
#define PP_VIEW_STACKS_TIMELINE_H

#include "libop/session/format/thread_state.h"
#include "pp/view/stacks/frame_tree.h"
#include "pp/view/stacks/tracks.h"
#include "pp/view/view.h"

/* The times count from the start of the timeline. Steps do not overlap, but may have gaps. */
struct op_time_step {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* The weight of one stack in one step of one track. It is never 0. */
struct op_step_entry {
	uint32_t track;
	uint32_t step;
	enum op_thread_state state;
	uint32_t node;
	uint64_t weight;
};

/* Borrows consecutive entries from a timeline. */
struct op_step_entries {
	const struct op_step_entry *items;
	size_t count;
};

struct op_timeline {
	const struct op_profile *profile;
	struct op_tracks tracks;
	struct op_frame_tree tree;
	uint64_t start_ns; /* since the epoch */
	OP_VECTOR(struct op_time_step) steps;

	/* By track, by step, by state, and then as in a flame graph. */
	OP_VECTOR(struct op_step_entry) entries;
};

/* Steps are made longer until both limits hold, or there is only one step. */
struct op_timeline_format {
	size_t most_entries;
	size_t most_frames; /* in the stacks of all entries together */
	bool has_lines; /* as for the frame tree */
};

/* The check of a view. It fails if the options leave no stack, which viewers cannot show. */
int op_timeline_check(const struct op_profile *profile, const struct op_view_options *options,
		      struct op_error *err);

/* The profile must have passed that check. */
void op_timeline_init(struct op_timeline *timeline, const struct op_profile *profile,
		      const struct op_view_options *options, struct op_timeline_format format);
void op_timeline_deinit(struct op_timeline *timeline);
#define auto_timeline op_auto(op_timeline_deinit)

struct op_step_entries op_track_entries(const struct op_timeline *timeline,
					const struct op_track *track);

/* Removes the entries of the first step from a track's entries, and returns them. */
struct op_step_entries op_take_step(struct op_step_entries *entries);

/* Returns a few words for a title, which warn that the order is not real. The caller frees them. */
char *op_timeline_caveat(const struct op_timeline *timeline);

/* Returns the name of the busiest track's program, or else that of the track. */
const char *op_timeline_title(const struct op_timeline *timeline);

#endif
