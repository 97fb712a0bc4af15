#include "pp/model/scripts.h"

#include "libutil/file.h"
#include "pp/model/stack.h"

uint32_t op_innermost_script(const struct op_profile *profile,
			     const struct op_profile_sample *sample)
{
	struct op_stack_iterator frame = op_stack_begin(profile, sample);

	if (!profile->script_samples)
		return OP_NO_LOCATION;
	do {
		uint32_t image = profile->locations.items[frame.location].key.image;

		if (profile->images.items[image].image.kind == OP_IMAGE_SCRIPT)
			return op_is_named_script(profile, frame.location) ? frame.location :
									     OP_NO_LOCATION;
	} while (op_stack_next(&frame));
	return OP_NO_LOCATION;
}

bool op_is_named_as_runtime(const char *path, const char *script_image)
{
	const char *name = op_after_prefix(op_base_name(path), "lib") ?: op_base_name(path);
	const char *language = op_after_prefix(script_image, "[") ?: script_image;

	return strncmp(name, language, strcspn(language, "]")) == 0;
}
