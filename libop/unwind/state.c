#include "libop/unwind/state.h"

#include "libutil/units.h"

enum { CACHE_LINE = 64, PREFETCHED = 2048, RED_ZONE_SIZE = 128 };

/* An address farther than this from the copy is on another stack, or comes from a wrong rule. */
#define LARGEST_STACK (64 * OP_MIB)

void op_unwind_prefetch(struct op_unwind_state *state)
{
	uint64_t walked = op_unwind_stack_pointer(state) - state->stack_start;

	if (walked >= state->stack_size)
		return;

	size_t end = OP_MIN((size_t)walked + PREFETCHED, state->stack_size);
	size_t at = OP_MAX((size_t)walked, state->prefetched);

	for (; at < end; at += CACHE_LINE)
		__builtin_prefetch(state->stack + at);
	state->prefetched = at;
}

void op_unwind_begin(struct op_unwind_state *state, const struct op_user_registers *registers,
		     const void *stack, size_t stack_size)
{
	const struct op_unwind_arch *arch = registers->arch;
	uint64_t word_mask = arch->word_size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;

	*state = (struct op_unwind_state){
		.registers = *registers,
		.word_mask = word_mask,
		.address_mask = arch->address_mask ? arch->address_mask() : word_mask,
		.stack = stack,
		.stack_size = stack_size,
		.stack_start = registers->values[arch->stack_pointer],
	};
	op_unwind_prefetch(state);
}

bool op_unwind_load_outside_copy(struct op_unwind_state *state, uint64_t address, uint64_t *value)
{
	if (address >= state->stack_start) {
		state->ran_off_stack |= address - state->stack_start < LARGEST_STACK;
		return false;
	}
	if (state->stack_start - address > RED_ZONE_SIZE)
		return false;
	state->wanted_red_zone = true;
	*value = state->red_zone_guess;
	return state->red_zone_guess;
}
