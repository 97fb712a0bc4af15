/* The frames of scripts. All those of one language are in one image, such as "[python]". */
#ifndef PP_MODEL_SCRIPTS_H
#define PP_MODEL_SCRIPTS_H

#include "pp/model/profile.h"

#define OP_NO_LOCATION UINT32_MAX

/* False also for the frame that stands for those which could not be read. */
static inline bool op_is_named_script(const struct op_profile *profile, uint32_t location)
{
	const struct op_location *place = &profile->locations.items[location];

	return profile->images.items[place->key.image].image.kind == OP_IMAGE_SCRIPT &&
	       profile->symbols.items[place->symbol].key.kind == OP_SYMBOL_NAMED;
}

/* The location of the sample's innermost script frame if that has a name, or OP_NO_LOCATION. */
uint32_t op_innermost_script(const struct op_profile *profile,
			     const struct op_profile_sample *sample);

/* Whether a file is called after the language of a script image, as "libpython3.so" is. */
bool op_is_named_as_runtime(const char *path, const char *script_image);

#endif
