#include "pp/model/labels.h"

#include "pp/model/build.h"

#define RUNNABLE "[runnable]"
#define WAITING "[waiting: "

char *op_label_of(const struct op_activity *activity)
{
	if (activity->state == OP_THREAD_RUNNABLE)
		return op_strdup(RUNNABLE);
	return op_format(WAITING "%s]", activity->reason);
}

struct op_activity op_activity_named(const char *path)
{
	struct op_activity activity = { .state = OP_THREAD_RUNNING };
	const char *reason = op_after_prefix(path, WAITING);

	if (reason || strcmp(path, OP_IDLE_THREADS_NAME) == 0)
		activity.state = OP_THREAD_WAITING;
	else if (strcmp(path, RUNNABLE) == 0)
		activity.state = OP_THREAD_RUNNABLE;
	if (reason)
		snprintf(activity.reason, sizeof(activity.reason), "%.*s",
			 (int)strcspn(reason, "]"), reason);
	return activity;
}

struct op_activity op_sample_activity(const struct op_profile *profile,
				      const struct op_profile_sample *sample)
{
	const struct op_image *image = &op_sample_image(profile, sample)->image;

	return op_activity_named(image->kind == OP_IMAGE_LABEL ? image->path : "");
}

const char *op_activity_group(const struct op_activity *activity, enum op_grouped_by grouped_by)
{
	if (grouped_by == OP_GROUPED_BY_REASON && activity->state == OP_THREAD_WAITING)
		return activity->reason;
	return op_thread_state_names[activity->state];
}

uint32_t op_intern_label(struct op_profile *profile, const char *label)
{
	const char *path = op_string_pool_keep(&profile->strings, label);
	const struct op_image image = { OP_IMAGE_LABEL, .path = path, .problem = "" };
	struct op_digest key = op_image_key(&image);
	uint32_t index = op_table_intern(&profile->images, &key);
	const struct op_location_key place = { .image = index };
	uint32_t location = op_table_intern(&profile->locations, &place);

	if (profile->images.items[index].label)
		return location;
	profile->images.items[index] =
		(struct op_profile_image){ key, image, .label = path, .images_fd = -1 };

	uint32_t symbol =
		op_intern_symbol(profile, &(struct op_symbol_key){ 0, index, OP_SYMBOL_NAMED });

	op_name_symbol(profile, &profile->symbols.items[symbol], path, 0);
	profile->locations.items[location].symbol = symbol;
	return location;
}

bool op_is_of_idle_thread(const struct op_profile *profile, const struct op_profile_sample *sample)
{
	const struct op_image *image = &op_sample_image(profile, sample)->image;

	return image->kind == OP_IMAGE_LABEL && strcmp(image->path, OP_IDLE_THREADS_NAME) == 0;
}
