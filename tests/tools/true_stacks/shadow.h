/*
 * The true stack. Calls and returns are recognized by what they do to the registers, so that
 * nothing here depends on the unwinder or on its decoders.
 */
#ifndef TESTS_TOOLS_TRUE_STACKS_SHADOW_H
#define TESTS_TOOLS_TRUE_STACKS_SHADOW_H

#include "libutil/table.h"
#include "tests/tools/true_stacks/target.h"

/* Where a caller will go on, and its stack pointer then. */
struct true_frame {
	uint64_t address;
	uint64_t stack_pointer;
	bool was_interrupted;
};

struct known_call {
	uint64_t key; /* its address */
	uint64_t return_address;
};

struct shadow {
	OP_VECTOR(struct true_frame) callers; /* the outermost first */
	OP_TABLE(struct known_call) calls;
};

void shadow_deinit(struct shadow *shadow);

/* These take the registers before and after one step. */
void shadow_follow_instruction(struct shadow *shadow, struct target *target,
			       const struct op_user_registers *before,
			       const struct op_user_registers *after);
void shadow_enter_handler(struct shadow *shadow, struct target *target,
			  const struct op_user_registers *before,
			  const struct op_user_registers *after);

#endif
