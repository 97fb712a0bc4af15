/* The registers of one frame, as far as they are known, and the copy of the stack. */
#ifndef LIBOP_UNWIND_STATE_H
#define LIBOP_UNWIND_STATE_H

#include <stdbool.h>
#include <string.h>

#include "libop/unwind/registers.h"

struct op_unwind_state {
	struct op_user_registers registers;

	const uint8_t *stack;
	size_t stack_size;
	uint64_t stack_start; /* the address of its first byte */
	size_t prefetched; /* how many of its bytes */
	bool ran_off_stack; /* something was wanted from beyond the copy */
};

static inline bool op_unwind_register(const struct op_unwind_state *state, uint64_t number,
				      uint64_t *value)
{
	if (number >= OP_UNWIND_REGISTERS || !(state->registers.known >> number & 1))
		return false;
	*value = state->registers.values[number];
	return true;
}

/* Reads a word from the copy of the stack. */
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

#endif
