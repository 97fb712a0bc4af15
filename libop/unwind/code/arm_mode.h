/* Tells Thumb code from A32 code. A sample of 32-bit Arm does not say which it is in. */
#ifndef LIBOP_UNWIND_CODE_ARM_MODE_H
#define LIBOP_UNWIND_CODE_ARM_MODE_H

#include "libop/unwind/code/text.h"

/* Adds the Thumb bit if the code looks like Thumb. On other architectures it changes nothing. */
uint64_t op_guess_arm_mode(struct op_text *text, uint64_t address);

#endif
