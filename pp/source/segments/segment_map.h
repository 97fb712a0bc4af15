/* Brings one segment's images, addresses and stacks into a profile, under the profile's ids. */
#ifndef PP_SOURCE_SEGMENTS_SEGMENT_MAP_H
#define PP_SOURCE_SEGMENTS_SEGMENT_MAP_H

#include "pp/source/segments/open_session.h"

/* Set the first four members, and leave the rest zero. */
struct op_segment_map {
	struct op_profile *profile;
	const struct op_query *query;
	const struct op_open_session *session;
	struct op_segment *segment;

	/* These two are indexed by the segment's ids. */
	struct op_mapped_stack *stacks; /* NULL if the query wants none */
	uint32_t *images; /* the profile's index plus one, or 0 until it is known */
	OP_VECTOR(uint32_t) pending;
};

int op_segment_map_init(struct op_segment_map *map, struct op_error *err);
void op_segment_map_deinit(struct op_segment_map *map);

uint32_t op_segment_map_image(struct op_segment_map *map, uint32_t id);

/* Prefetches the memory that the entries a little after this one will need. */
void op_segment_map_prefetch(const struct op_segment_map *map, uint32_t image,
			     const struct op_entries *entries, size_t index);

/*
 * Returns the location's index. In JIT code, what an address means depends on when it was sampled.
 * The moment gives that time within the window, and is 0 if it is unknown.
 */
uint32_t op_segment_map_location(struct op_segment_map *map, uint32_t image, uint64_t offset,
				 const struct op_window_info *window, uint32_t moment);

/* Returns the profile's id for the stack, or OP_NO_STACK if the query wants no stacks. */
uint32_t op_segment_map_stack(struct op_segment_map *map, uint32_t id,
			      const struct op_window_info *window, uint32_t moment);

#endif
