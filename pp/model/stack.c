#include "pp/model/stack.h"

#include "libutil/path.h"

bool op_is_hardware_interrupt(const char *function)
{
	return op_after_prefix(function, "asm_sysvec_") ||
	       op_after_prefix(function, "asm_common_") || strcmp(function, "el1h_64_irq") == 0 ||
	       strcmp(function, "el0t_64_irq") == 0;
}

bool op_is_ending_threads(const char *function)
{
	return strcmp(function, "zap_other_threads") == 0;
}

bool op_stack_has(const struct op_profile *profile, const struct op_profile_sample *sample,
		  bool (*test)(const char *function))
{
	struct op_stack_iterator frame = op_stack_begin(profile, sample);

	do {
		if (test(op_location_symbol(profile, frame.location)->raw_name))
			return true;
	} while (op_stack_next(&frame));
	return false;
}

bool op_is_interrupt_entry(const struct op_profile *profile, uint32_t location)
{
	const char *name = op_location_symbol(profile, location)->raw_name;

	return op_after_prefix(name, "asm_sysvec_") || op_after_prefix(name, "asm_exc_") ||
	       op_after_prefix(name, "asm_common_") || strcmp(name, "el1h_64_irq") == 0 ||
	       strcmp(name, "el1h_64_sync") == 0;
}

static void reverse(struct op_inline_frames *frames)
{
	for (size_t first = 0, last = frames->count - 1; first < last; first++, last--) {
		struct op_inline_frame swapped = frames->items[first];

		frames->items[first] = frames->items[last];
		frames->items[last] = swapped;
	}
}

uint32_t op_expand_stack(const struct op_profile *profile, const struct op_profile_sample *sample,
			 struct op_inline_frames *frames)
{
	struct op_stack_iterator frame = op_stack_begin(profile, sample);

	frames->count = 0;
	do {
		uint32_t inlined = profile->locations.items[frame.location].inlined_count;

		for (uint32_t depth = inlined + 1; depth-- > 0;)
			op_vector_push(frames, ((struct op_inline_frame){ frame.location, depth }));
	} while (op_stack_next(&frame));
	reverse(frames);
	return frame.callers;
}

struct op_source_line op_frame_line(const struct op_profile *profile, struct op_inline_frame frame)
{
	const struct op_location *location = &profile->locations.items[frame.location];

	if (frame.depth == location->inlined_count)
		return location->line;
	return profile->inlined.items[location->first_inlined + frame.depth].called_at;
}

char *op_frame_name(const struct op_profile *profile, const struct op_symbol *symbol)
{
	const char *image = op_base_name(profile->images.items[symbol->key.image].label);

	if (symbol->key.kind != OP_SYMBOL_NONE)
		return op_strdup(symbol->name);
	return op_format(*image == '[' ? "%s" : "[%s]", image);
}

bool op_is_gap_in_stack(const struct op_profile *profile, uint32_t location)
{
	const struct op_image *image = &op_location_image(profile, location)->image;

	return image->kind == OP_IMAGE_LABEL && strcmp(image->path, OP_MISSING_FRAMES_NAME) == 0;
}

struct op_stack_end op_find_stack_end(const struct op_profile *profile,
				      const struct op_profile_sample *sample)
{
	struct op_stack_iterator frame = op_stack_begin(profile, sample);
	bool has_gap = false;

	while (op_stack_next(&frame))
		has_gap |= op_is_gap_in_stack(profile, frame.location);
	return (struct op_stack_end){ frame.callers, frame.location, has_gap };
}

bool op_profile_has_stacks(const struct op_profile *profile)
{
	op_each (sample, &profile->samples) {
		if (sample->key.stack != OP_NO_STACK)
			return true;
	}
	return false;
}

bool op_root_is_truncated(uint32_t root, bool profile_has_stacks)
{
	return root == OP_NO_STACK ? profile_has_stacks :
				     root != OP_ROOT_WHOLE && root != OP_ROOT_NOT_SAMPLED;
}
