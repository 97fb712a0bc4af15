/* Names the addresses that instructions refer to, as in "11cb <heavy+0x62>". */
#ifndef PP_CODE_TARGETS_H
#define PP_CODE_TARGETS_H

#include "pp/code/landmarks.h"
#include "pp/names/image_files.h"

struct op_targets {
	const struct op_profile_image *image;
	const struct op_image_files *files;
	const struct op_landmarks *landmarks;
	enum op_name_style name_style;

	/* These describe the instruction that is being decoded. */
	const struct op_jit_load *load; /* or NULL */
	const struct op_relocation *relocation; /* or NULL */

	/* What the CPU adds to the relocated value, as for x86-64's RIP-relative operands. */
	int64_t relocation_bias;
};

/*
 * This is an op_machine_code's put_target, with an op_targets as its context. Addresses are the
 * profile's.
 */
void op_put_target(void *context, uint64_t address, struct op_buffer *text);

#endif
