#include "pp/view/stacks/firefox_categories.h"

#include "libutil/json.h"
#include "pp/model/labels.h"

/* The colours are names from the viewer's palette. */
static const char *colour_of_wait(const char *reason)
{
	static const char *const colours[OP_WAIT_REASONS] = {
		[OP_REASON_LOCK] = "red",	 [OP_REASON_GIL] = "lightred",
		[OP_REASON_DISK] = "brown",	 [OP_REASON_FAULT] = "brown",
		[OP_REASON_NETWORK] = "blue",	 [OP_REASON_PIPE] = "blue",
		[OP_REASON_POLL] = "blue",	 [OP_REASON_SLEEP] = "lightblue",
		[OP_REASON_CHILD] = "lightblue",
	};

	for (size_t i = 0; i < OP_WAIT_REASONS; i++) {
		if (colours[i] && strcmp(reason, op_wait_reason_names[i]) == 0)
			return colours[i];
	}
	return "purple";
}

static uint32_t add_category(struct op_firefox_categories *categories, const char *name,
			     const char *colour)
{
	uint32_t index = op_string_pool_add(&categories->names, name);

	if (index == categories->colours.count)
		op_vector_push(&categories->colours, colour);
	return index;
}

/* The viewer requires a grey category, and takes it for its default. */
static uint32_t add_default(struct op_firefox_categories *categories)
{
	return add_category(categories, "Other", "grey");
}

static uint32_t add_for_label(struct op_firefox_categories *categories, const char *label)
{
	struct op_activity activity = op_activity_named(label);

	if (activity.state == OP_THREAD_RUNNING)
		return add_default(categories);
	if (activity.state == OP_THREAD_RUNNABLE)
		return add_category(categories, "Runnable", "magenta");

	auto_free char *name = op_format("Waiting: %s", activity.reason);

	return add_category(categories, name, colour_of_wait(activity.reason));
}

static uint32_t add_for_image(struct op_firefox_categories *categories,
			      const struct op_image *image)
{
	if (op_image_is_kernel_code(image->kind))
		return add_category(categories, "Kernel", "orange");
	switch (image->kind) {
	case OP_IMAGE_LABEL:
		return add_for_label(categories, image->path);
	case OP_IMAGE_UNKNOWN:
		return add_default(categories);
	case OP_IMAGE_SCRIPT:
		return add_category(categories, "Script", "yellow");
	case OP_IMAGE_ANONYMOUS:
		return add_category(categories, "JIT", "lightgreen");
	default:
		return add_category(categories, "Native", "green");
	}
}

void op_firefox_categories_init(struct op_firefox_categories *categories,
				const struct op_frame_tree *tree)
{
	*categories = (struct op_firefox_categories){
		.by_function = op_alloc(tree->functions.count, sizeof(uint32_t)),
	};

	uint32_t other = add_default(categories);

	for (size_t i = 0; i < tree->functions.count; i++) {
		const struct op_profile_image *image =
			op_frame_function_image(tree, &tree->functions.items[i]);

		categories->by_function[i] =
			image ? add_for_image(categories, &image->image) : other;
	}
}

void op_firefox_categories_deinit(struct op_firefox_categories *categories)
{
	op_string_pool_deinit(&categories->names);
	op_vector_deinit(&categories->colours);
	free(categories->by_function);
}

void op_firefox_put_categories(struct op_buffer *json,
			       const struct op_firefox_categories *categories)
{
	op_json_open(json, "categories", '[');
	for (uint32_t i = 0; i < categories->colours.count; i++) {
		op_json_open(json, NULL, '{');
		op_json_string(json, "name", op_string_pool_text(&categories->names, i));
		op_json_string(json, "color", categories->colours.items[i]);
		op_json_open(json, "subcategories", '[');
		op_json_string(json, NULL, "Other");
		op_json_close(json, ']');
		op_json_close(json, '}');
	}
	op_json_close(json, ']');
}
