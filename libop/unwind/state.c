#include "libop/unwind/state.h"

#include "libutil/cursor.h"
#include "libutil/units.h"
#include "libutil/vector.h"

enum { RED_ZONE_SIZE = 128 };

/* An address farther than this from the copy is on another stack, or comes from a wrong rule. */
#define LARGEST_STACK (64 * OP_MIB)

void op_unwind_prefetch_more(struct op_unwind_state *state)
{
	uint64_t walked = op_unwind_stack_pointer(state) - state->stack_start;

	if (walked >= state->stack_size)
		return;

	size_t end = OP_MIN((size_t)walked + OP_PREFETCHED, state->stack_size);
	size_t at = OP_MAX((size_t)walked, state->prefetched);

	for (; at < end; at += OP_CACHE_LINE)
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

static bool load_from_pages(const struct op_unwind_state *state, uint64_t address, uint64_t *value)
{
	size_t before = op_vector_count_up_to(&state->pages, address, address);

	if (!before)
		return false;

	const struct op_stack_page *page = &state->pages.items[before - 1];
	struct op_cursor bytes = op_cursor_over(page->bytes, sizeof(page->bytes));

	op_cursor_take(&bytes, address - page->address);

	uint64_t word = op_cursor_fixed(&bytes, state->registers.arch->word_size);

	if (!bytes.failed)
		*value = word;
	return !bytes.failed;
}

bool op_unwind_load_outside_copy(struct op_unwind_state *state, uint64_t address, uint64_t *value)
{
	if (address >= state->stack_start) {
		if (load_from_pages(state, address, value))
			return true;
		state->ran_off_stack |= address - state->stack_start < LARGEST_STACK;
		return false;
	}
	if (state->stack_start - address > RED_ZONE_SIZE)
		return false;
	state->wanted_red_zone = true;
	*value = state->red_zone_guess;
	return state->red_zone_guess;
}
