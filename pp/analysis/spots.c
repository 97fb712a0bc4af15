#include "pp/analysis/spots.h"

#include "pp/model/labels.h"
#include "pp/model/scripts.h"

static enum op_image_kind kind_at(const struct op_profile *profile, uint32_t location)
{
	return op_location_image(profile, location)->image.kind;
}

static uint32_t function_at(const struct op_profile *profile, uint32_t location)
{
	return op_frame_function(profile, (struct op_inline_frame){ location, 0 });
}

uint32_t op_responsible_function(struct op_own_code *own, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = own->profile;
	struct op_own_call call = op_innermost_own_call(own, sample);
	struct op_stack_iterator frame = op_stack_begin(profile, sample);

	if (call.is_found)
		return op_frame_function(profile, call.frame);

	uint32_t script = op_innermost_script(profile, sample);

	if (script != OP_NO_LOCATION)
		return function_at(profile, script);
	if (kind_at(profile, frame.location) == OP_IMAGE_LABEL)
		op_stack_next(&frame);
	while (op_image_is_kernel_code(kind_at(profile, frame.location)) && op_stack_next(&frame))
		continue;
	return function_at(profile, frame.location);
}

/* The user's own functions keep their time where they are inlined, but a library's do not. */
static uint32_t running_function(struct op_own_code *own, uint32_t location)
{
	struct op_inline_frame frame = { location,
					 own->profile->locations.items[location].inlined_count };

	while (frame.depth && !op_is_own_frame(own, frame))
		frame.depth--;
	return op_frame_function(own->profile, frame);
}

union op_spot op_spot_of(struct op_own_code *own, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = own->profile;
	uint32_t location = sample->key.location;

	if (op_sample_activity(profile, sample).state != OP_THREAD_RUNNING)
		return (union op_spot){ .symbol = op_responsible_function(own, sample),
					.label = function_at(profile, location) };

	uint32_t script = op_innermost_script(profile, sample);

	return (union op_spot){ .symbol = running_function(
					own, script == OP_NO_LOCATION ? location : script),
				.label = OP_NO_SYMBOL };
}
