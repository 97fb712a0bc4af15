/* What profile sources and the naming of addresses use to fill in a profile. */
#ifndef PP_MODEL_BUILD_H
#define PP_MODEL_BUILD_H

#include "pp/model/profile.h"

/* Adds a warning, unless the profile has the same one already. */
void op_profile_warn(struct op_profile *profile, const char *format, ...) OP_PRINTF(2);

/* Returns the event's index in the profile's events, and adds it if it is new. */
uint32_t op_intern_event(struct op_profile *profile, const struct op_query *query,
			 const struct op_event *event);

/* Returns the image's key in the table of a profile's images. */
struct op_digest op_image_key(const struct op_image *image);

/* Returns the symbol's index. A new symbol has no name until op_name_symbol gives it one. */
uint32_t op_intern_symbol(struct op_profile *profile, const struct op_symbol_key *key);
void op_name_symbol(struct op_profile *profile, struct op_symbol *symbol, const char *raw_name,
		    enum op_name_style style);

/*
 * Makes each inlined function stand for the out-of-line copy with the same name and image, so that
 * the two count as one function. It considers the copies from first_symbol on.
 */
void op_join_inlined(struct op_profile *profile, size_t first_symbol);

/* Returns the id of the stack that continues the caller's with a call at this location. */
static inline uint32_t op_intern_stack(struct op_profile *profile, uint32_t caller,
				       uint32_t location)
{
	struct op_stack_node_key key = { caller, location };
	size_t known = profile->stacks.count;
	uint32_t index = op_table_intern(&profile->stacks, &key);

	if (index == known)
		profile->stacks.items[index].interrupted_location = location;
	return OP_FIRST_NODE + index;
}

/* Returns the length of a slice of the timeline, which is a whole number of windows. */
uint64_t op_timeline_step(uint64_t span_ns, uint64_t window_ns);

#endif
