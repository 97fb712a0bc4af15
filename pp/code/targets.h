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
 * The put_target of an op_machine_code. Its context is an op_targets, and it takes addresses as the
 * profile has them.
 */
void op_put_target(void *context, uint64_t address, struct op_buffer *text);

#endif
