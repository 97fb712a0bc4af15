#include "pp/model/scripts.h"

#include "libutil/path.h"
#include "pp/model/stack.h"

static const struct {
	const char *path;
	enum op_script_role role;
} roles[] = {
	{ "[java]", OP_IN_VM },
	{ "[javascript]", OP_IN_VM },
	{ "[hotspot]", OP_VM_STUB },
	{ "[v8]", OP_VM_STUB },
};

enum op_script_role op_script_role(const struct op_image *image)
{
	if (image->kind != OP_IMAGE_SCRIPT)
		return OP_NO_SCRIPT;
	for (size_t i = 0; i < OP_COUNT_OF(roles); i++) {
		if (strcmp(image->path, roles[i].path) == 0)
			return roles[i].role;
	}
	return OP_IN_INTERPRETER;
}

bool op_script_names_have_files(const struct op_image *image)
{
	return op_script_role(image) != OP_VM_STUB && strcmp(image->path, "[java]") != 0;
}

bool op_is_nameless_jit_code(const struct op_profile *profile, uint32_t location)
{
	const struct op_location *place = &profile->locations.items[location];

	return profile->images.items[place->key.image].image.kind == OP_IMAGE_ANONYMOUS &&
	       profile->symbols.items[place->symbol].key.kind != OP_SYMBOL_NAMED;
}

static bool is_in_vm(const struct op_profile *profile, uint32_t stack)
{
	if (stack < OP_FIRST_NODE)
		return false;

	uint32_t location = op_profile_stack_node(profile, stack)->key.location;

	return op_script_role(&op_location_image(profile, location)->image) >= OP_IN_VM;
}

uint32_t op_native_location(const struct op_profile *profile,
			    const struct op_profile_sample *sample)
{
	uint32_t location = sample->key.location;

	if (!op_is_nameless_jit_code(profile, location))
		return location;
	for (uint32_t stack = sample->key.stack; is_in_vm(profile, stack);) {
		struct op_stack_node_key node = op_profile_stack_node(profile, stack)->key;

		if (!op_is_named_script(profile, node.location))
			break;
		location = node.location;
		stack = node.caller;
	}
	return location;
}

static void note_callee(struct op_profile *profile, uint32_t callers, uint32_t location)
{
	struct op_profile_image *image =
		&profile->images.items[profile->locations.items[location].key.image];

	if (image->image.kind == OP_IMAGE_ANONYMOUS && !image->has_vm_names)
		image->has_vm_names = is_in_vm(profile, callers);
}

void op_note_vm_names(struct op_profile *profile)
{
	if (!profile->provenance.script_images.count)
		return;
	op_each (node, &profile->stacks)
		note_callee(profile, node->key.caller, node->key.location);
	op_each (sample, &profile->samples)
		note_callee(profile, sample->key.stack, sample->key.location);
}

uint32_t op_innermost_script(const struct op_profile *profile,
			     const struct op_profile_sample *sample)
{
	struct op_stack_iterator frame = op_stack_begin(profile, sample);

	if (!profile->script_samples)
		return OP_NO_LOCATION;
	do {
		uint32_t image = profile->locations.items[frame.location].key.image;
		enum op_script_role role = op_script_role(&profile->images.items[image].image);

		if (role != OP_NO_SCRIPT && role != OP_VM_STUB)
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
