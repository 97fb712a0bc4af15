/* The frames of scripts. All those of one language are in one image, such as "[python]". */
#ifndef PP_MODEL_SCRIPTS_H
#define PP_MODEL_SCRIPTS_H

#include "pp/model/profile.h"

#define OP_NO_LOCATION UINT32_MAX

/* With OP_FRAMES_BOTH, the label for JIT code whose only names are its script frames. */
#define OP_VM_CODE_NAME "[JIT code of scripts]"

enum op_script_role {
	OP_NO_SCRIPT,
	OP_IN_INTERPRETER, /* one native frame of the interpreter's loop runs a group of them */
	OP_IN_VM, /* a group is one native frame and the functions inlined into it */
	OP_VM_STUB, /* likewise, but for code that the VM generated for itself */
};

enum op_script_role op_script_role(const struct op_image *image);

/* Whether a function is shown with its file, as in "f (a.py)". Java's names need none. */
bool op_script_names_have_files(const struct op_image *image);

/* Whether it is in JIT code that no map or jitdump has a name for. */
bool op_is_nameless_jit_code(const struct op_profile *profile, uint32_t location);

/*
 * The sample's own location or, if only a virtual machine has a name for that, the location of the
 * outermost frame in its group.
 */
uint32_t op_native_location(const struct op_profile *profile,
			    const struct op_profile_sample *sample);

/* Sets has_vm_names in the images of JIT code that have them. */
void op_note_vm_names(struct op_profile *profile);

/* Returns false for the placeholder that stands for script frames which could not be read. */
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
