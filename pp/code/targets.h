/* Names for the addresses that instructions refer to, as "11cb <heavy+0x62>". */
#ifndef PP_CODE_TARGETS_H
#define PP_CODE_TARGETS_H

#include "pp/code/landmarks.h"
#include "pp/names/image_files.h"

struct op_targets {
	const struct op_profile_image *image;
	const struct op_image_files *files;
	const struct op_landmarks *landmarks;
	enum op_name_style name_style;

	/* Of the instruction in hand. */
	const struct op_jit_load *load; /* or NULL */
	const struct op_relocation *relocation; /* or NULL */
	int64_t relocation_bias; /* what the processor adds to it besides the addend */
};

/* For op_machine_code; the context is an op_targets. Addresses are the profile's. */
void op_put_target(void *context, uint64_t address, struct op_buffer *text);

#endif
