/* The registers of one frame, as far as they are known, and the copy of the stack. */
#ifndef LIBOP_UNWIND_STATE_H
#define LIBOP_UNWIND_STATE_H

#include <stdbool.h>
#include <string.h>

#include "libop/unwind/registers.h"

enum { OP_STACK_PAGE_SIZE = 4096 };

struct op_stack_page {
	uint64_t address;
	uint8_t bytes[OP_STACK_PAGE_SIZE];
};

/* In the order of their addresses. */
struct op_stack_pages {
	const struct op_stack_page *items;
	size_t count;
};

/*
 * The stack slots that a step read these two from. frame_pointer is 0 if it was not restored.
 * return_address is 0 if the step depended on registers other than the stack and frame pointers.
 */
struct op_slots_read {
	uint64_t return_address;
	uint64_t frame_pointer;
};

struct op_unwind_state {
	struct op_user_registers registers;
	uint32_t doubted; /* a bit for each register whose value rests on an assumption */
	struct op_slots_read slots_read; /* by the latest step */
	uint64_t word_mask;
	uint64_t address_mask;

	const uint8_t *stack;
	size_t stack_size;
	uint64_t stack_start; /* the address of its first byte */
	size_t prefetched; /* how many bytes of the copy have been prefetched */
	struct op_stack_pages pages; /* those beyond the copy; set this after op_unwind_begin */
	bool ran_off_stack; /* something was wanted from beyond the copy */

	/* The red zone, just below the stack pointer, is not in the copy. */
	bool wanted_red_zone;
	uint64_t red_zone_guess; /* the value to assume for any word in it, or 0 */
};

static inline uint64_t op_unwind_word(const struct op_unwind_state *state, uint64_t value)
{
	return value & state->word_mask;
}

static inline bool op_unwind_register(const struct op_unwind_state *state, uint64_t number,
				      uint64_t *value)
{
	if (number >= OP_UNWIND_REGISTERS || !(state->registers.known >> number & 1))
		return false;
	*value = state->registers.values[number];
	return true;
}

bool op_unwind_load_outside_copy(struct op_unwind_state *state, uint64_t address, uint64_t *value);

/* Reads a word from the copy of the stack. */
static inline bool op_unwind_load(struct op_unwind_state *state, uint64_t address, uint64_t *value)
{
	size_t size = state->registers.arch->word_size;
	uint64_t offset = address - state->stack_start;
	uint32_t narrow;

	if (offset >= state->stack_size || state->stack_size - offset < size)
		return op_unwind_load_outside_copy(state, address, value);
	if (size == sizeof(*value)) {
		memcpy(value, state->stack + offset, sizeof(*value));
		return true;
	}
	memcpy(&narrow, state->stack + offset, sizeof(narrow));
	*value = narrow;
	return true;
}

/* stack is a copy of the memory from the stack pointer upwards. */
void op_unwind_begin(struct op_unwind_state *state, const struct op_user_registers *registers,
		     const void *stack, size_t stack_size);

/* If the stack pointer is unknown, this returns its last known value, which is a lower bound. */
static inline uint64_t op_unwind_stack_pointer(const struct op_unwind_state *state)
{
	return state->registers.values[state->registers.arch->stack_pointer];
}

static inline uint64_t op_unwind_frame_pointer(const struct op_unwind_state *state)
{
	return state->registers.values[state->registers.arch->frame_pointer];
}

enum { OP_PREFETCHED = 2048 };

void op_unwind_prefetch_more(struct op_unwind_state *state);

/* Another CPU wrote the copy, so without this each frame would be a cache miss. */
static inline void op_unwind_prefetch(struct op_unwind_state *state)
{
	uint64_t walked = op_unwind_stack_pointer(state) - state->stack_start;

	if (walked + OP_PREFETCHED / 2 > state->prefetched && state->prefetched < state->stack_size)
		op_unwind_prefetch_more(state);
}

#endif
