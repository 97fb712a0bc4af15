/* The registers of one frame, as far as they are known, and the copy of the stack. */
#ifndef LIBOP_UNWIND_STATE_H
#define LIBOP_UNWIND_STATE_H

#include "libop/unwind/cfi.h"

struct op_unwind_state {
	uint64_t pc;
	uint64_t registers[OP_UNWIND_REGISTERS];
	uint32_t known; /* a bit for each register */

	const uint8_t *stack;
	size_t stack_size;
	uint64_t stack_start; /* the address of its first byte */
	size_t prefetched; /* how many of its bytes */
	bool ran_off_stack; /* something was wanted from beyond the copy */
};

static inline bool op_unwind_register(const struct op_unwind_state *state, uint64_t number,
				      uint64_t *value)
{
	if (number >= OP_UNWIND_REGISTERS || !(state->known >> number & 1))
		return false;
	*value = state->registers[number];
	return true;
}

static inline bool op_unwind_load(struct op_unwind_state *state, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - state->stack_start;

	if (offset >= state->stack_size || state->stack_size - offset < sizeof(*value)) {
		state->ran_off_stack |= address >= state->stack_start;
		return false;
	}
	memcpy(value, state->stack + offset, sizeof(*value));
	return true;
}

/*
 * Evaluates the straight-line DWARF expressions that compilers, linkers and hand-written code put
 * in call-frame information. first, if not NULL, is pushed beforehand. pc_register names the pc.
 */
bool op_unwind_evaluate(struct op_unwind_state *state, struct op_cursor expression,
			const uint64_t *first, unsigned pc_register, uint64_t *result);

#endif
