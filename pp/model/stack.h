/* Reads a sample's stack, frame by frame. */
#ifndef PP_MODEL_STACK_H
#define PP_MODEL_STACK_H

#include "pp/model/profile.h"

/* Stack views show this as the outermost frame of a stack that does not reach its root. */
#define OP_TRUNCATED_NAME "[truncated]"

/* Steps from the sampled instruction to the outermost caller. It skips inlined functions. */
struct op_stack_iterator {
	const struct op_profile *profile;

	/* Where the current frame was executing. */
	uint32_t location;

	/* The node id of this frame's caller. In the outermost frame it is an op_stack_root. */
	uint32_t callers;
};

/* The iterator starts on the sampled instruction, so every stack has at least one frame. */
static inline struct op_stack_iterator op_stack_begin(const struct op_profile *profile,
						      const struct op_profile_sample *sample)
{
	return (struct op_stack_iterator){ .profile = profile,
					   .location = sample->key.location,
					   .callers = sample->key.stack };
}

/* Whether the kernel is entered through this function for a device's or a timer's interrupt. */
bool op_is_hardware_interrupt(const char *function);

/* Whether an exiting process wakes its threads through this function, only to end them. */
bool op_is_ending_threads(const char *function);

/* Whether one of the sample's frames is in a function whose raw name passes the test. */
bool op_stack_has(const struct op_profile *profile, const struct op_profile_sample *sample,
		  bool (*test)(const char *function));

/* Whether the location is in one of the kernel's entry stubs for interrupts and exceptions. */
__attribute__((pure)) bool op_is_interrupt_entry(const struct op_profile *profile,
						 uint32_t location);

/* Moves to the caller. In the outermost frame it returns false, and stays there. */
static inline bool op_stack_next(struct op_stack_iterator *frame)
{
	if (frame->callers < OP_FIRST_NODE)
		return false;

	const struct op_stack_node *node = op_profile_stack_node(frame->profile, frame->callers);
	bool was_interrupted = node->interrupted_location != node->key.location &&
			       op_is_interrupt_entry(frame->profile, frame->location);

	frame->location = was_interrupted ? node->interrupted_location : node->key.location;
	frame->callers = node->key.caller;
	return true;
}

/* A location stands for one frame of its own function, and one for each function inlined there. */
struct op_inline_frame {
	uint32_t location;
	uint32_t depth; /* 0 is the location's own function, and inlined_count is the innermost */
};

struct op_inline_frames {
	OP_VECTOR_FIELDS(struct op_inline_frame);
};

/*
 * Replaces the list with all frames of the sample, inlined ones included, from the outermost to the
 * innermost. Returns the stack's op_stack_root.
 */
uint32_t op_expand_stack(const struct op_profile *profile, const struct op_profile_sample *sample,
			 struct op_inline_frames *frames);

static inline uint32_t op_frame_symbol(const struct op_profile *profile,
				       struct op_inline_frame frame)
{
	const struct op_location *location = &profile->locations.items[frame.location];

	if (!frame.depth)
		return location->symbol;
	return profile->inlined.items[location->first_inlined + frame.depth - 1].symbol;
}

/* Returns the symbol that the frame counts as, which joins a function with its inlined copies. */
static inline uint32_t op_frame_function(const struct op_profile *profile,
					 struct op_inline_frame frame)
{
	return profile->symbols.items[op_frame_symbol(profile, frame)].counts_as;
}

/* Returns the line that the frame's function was executing. */
struct op_source_line op_frame_line(const struct op_profile *profile, struct op_inline_frame frame);

/*
 * Returns the name for views that have no column for the image. Code without a symbol is named
 * after its image there, as in "[libc.so.6]". The caller frees the name.
 */
char *op_frame_name(const struct op_profile *profile, const struct op_symbol *symbol);

/* Whether the location stands for frames that the walk could not see. */
bool op_is_gap_in_stack(const struct op_profile *profile, uint32_t location);

struct op_stack_end {
	uint32_t root; /* an op_stack_root */
	uint32_t location; /* of the outermost frame */
	bool has_gap; /* among the callers */
};

struct op_stack_end op_find_stack_end(const struct op_profile *profile,
				      const struct op_profile_sample *sample);

bool op_profile_has_stacks(const struct op_profile *profile);

/*
 * Whether a stack that ends in this root lacks callers. A sample that was recorded without a stack
 * counts as truncated only if other samples have stacks. Among those, it would otherwise look like
 * a function that nothing called.
 */
bool op_root_is_truncated(uint32_t root, bool profile_has_stacks);

#endif
