/* A sample's stack, frame by frame. */
#ifndef PP_MODEL_STACK_H
#define PP_MODEL_STACK_H

#include "pp/model/profile.h"

#define OP_TRUNCATED_NAME "[truncated]"

struct op_named_frame {
	uint32_t function; /* a symbol that stands for itself */
	struct op_source_line line;
};

/* Where a stack's frame is. callee is the location below it, which may show that it made no call.
 */
uint32_t op_calling_location(const struct op_profile *profile, const struct op_stack_node *stack,
			     uint32_t callee);

struct op_location_list {
	OP_VECTOR_FIELDS(uint32_t);
};

/* Replaces the list with the sample's locations, from the leaf. Gives the root of its stack. */
uint32_t op_sample_locations(const struct op_profile *profile,
			     const struct op_profile_sample *sample,
			     struct op_location_list *locations);

/* Depth 0 is the location's own function, and its inlined_count the innermost inlined one. */
struct op_named_frame op_location_frame(const struct op_profile *profile,
					const struct op_location *location, uint32_t depth);

/* Where names stand alone, "[libc.so.6]" says more than "(no symbol)". The caller frees it. */
char *op_frame_name(const struct op_profile *profile, const struct op_symbol *symbol);

bool op_profile_has_stacks(const struct op_profile *profile);

/*
 * Whether a stack that ends in this root lacks callers. A sample that was recorded without a stack
 * does only beside others that have one, where it would pass for a function that nothing called.
 */
bool op_root_is_truncated(uint32_t root, bool profile_has_stacks);

#endif
