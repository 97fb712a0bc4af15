/* The state of one selection of samples, which select.c, routes.c and links.c share. */
#ifndef PP_SOURCE_SEGMENTS_SELECTOR_H
#define PP_SOURCE_SEGMENTS_SELECTOR_H

#include "pp/source/segments/segment_map.h"

#define OP_NOT_SELECTED UINT32_MAX

struct op_route_key {
	uint32_t event;
	uint32_t context;
};

/*
 * A route says where the entries of one event and context go: whether the query selects them, and
 * under which origin. Routes are cached, and are valid for one image of one segment.
 */
struct op_route {
	struct op_route_key key;
	bool is_known;
	bool is_arc;
	uint32_t origin; /* or OP_NOT_SELECTED */
	uint32_t image;
	uint32_t label; /* the label's location plus one, or 0 for a running thread */
};

/* Caches whether the query selects one end of a branch, which may be in any image. */
struct op_branch_verdict {
	struct {
		uint64_t image;
		struct op_route_key route;
	} key;
	bool is_known;
	bool is_selected;
};

struct op_selector {
	struct op_profile *profile;
	const struct op_query *query;
	OP_TABLE(struct op_profile_sample) samples;
	OP_TABLE(struct op_profile_sample) arcs;
	struct op_entries entries;

	/* A part's selected entries, gathered so that their hash lookups can be prefetched. */
	OP_VECTOR(struct op_profile_sample) pending;

	uint64_t step_ns; /* of the timeline, or 0 */

	/* Set by op_select_windows: read just these windows, each into a slice of its own. */
	const struct op_window_info *windows;
	size_t window_count;

	uint32_t recording; /* the index of the session */
	const struct op_open_session *session;
	struct op_segment *segment;
	OP_TABLE(struct op_route) routes;
	OP_TABLE(struct op_branch_verdict) branch_verdicts;
};

static inline bool op_selects_window(const struct op_selector *selector,
				     const struct op_window_info *window)
{
	if (selector->windows)
		return window >= selector->windows &&
		       window < selector->windows + selector->window_count;
	return op_spec_allows_window(&selector->query->spec, window->start_ns, window->end_ns,
				     window->mark);
}

/*
 * Decides whether entries with this key are selected, and fills in their route. With is_waker the
 * query's filters are skipped, since a waker is wanted whenever the thread that it woke is.
 */
void op_find_route(struct op_selector *selector, struct op_segment_map *map,
		   const struct op_entry_key *key, bool is_waker, struct op_route *route);

/* The key of a sample off the CPU. Its innermost frame is a label that says what it waited for. */
struct op_sample_key op_labelled_key(struct op_segment_map *map, const struct op_route *route,
				     const struct op_entry_key *key,
				     const struct op_window_info *window);

/* Translates the key of a selected entry into the key of a sample of the profile. */
static inline struct op_sample_key op_routed_key(struct op_segment_map *map,
						 const struct op_route *route,
						 const struct op_entry_key *key,
						 const struct op_window_info *window)
{
	if (route->label)
		return op_labelled_key(map, route, key, window);
	return (struct op_sample_key){
		.origin = route->origin,
		.location = op_segment_map_location(map, route->image, key->offset, window,
						    key->moment),
		.stack = op_segment_map_stack(map, key->caller, window, key->moment),
	};
}

/* Adds the wakeups and branches of the current segment that the query asks for. */
int op_select_links(struct op_selector *selector, struct op_segment_map *map, struct op_error *err);

#endif
