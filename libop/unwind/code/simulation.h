/*
 * Runs a path of instructions on symbolic values, to learn what it does to the stack. It supposes
 * that a call keeps all registers but the link register, and that pointers of different origins do
 * not alias.
 */
#ifndef LIBOP_UNWIND_CODE_SIMULATION_H
#define LIBOP_UNWIND_CODE_SIMULATION_H

#include "libop/unwind/code/search.h"

/*
 * A symbolic value: an unknown origin plus an offset. The origin is OP_ZERO, or a register's value
 * at the start of the path. Each value that is loaded or not understood gets a new origin, numbered
 * from OP_OPERANDS.
 */
struct op_value {
	uint32_t origin;
	int32_t offset;
};

struct op_stored_value {
	struct op_value key; /* its address */
	struct op_value value;
};

struct op_simulation {
	const struct op_unwind_arch *arch;
	struct op_value operands[OP_OPERANDS];
	OP_TABLE(struct op_stored_value)
	memory; /* in the order of the first store to each address */
	OP_VECTOR(struct op_value) sources; /* where each new origin was loaded from */

	bool has_called;
	struct op_value stack_pointer_at_call; /* at the last one */
	bool has_started_thread;
};

void op_simulation_init(struct op_simulation *simulation, const struct op_unwind_arch *arch);
void op_simulation_deinit(struct op_simulation *simulation);
#define auto_simulation op_auto(op_simulation_deinit)

/* For a path that starts at a return address: finishes the call before it. */
void op_simulate_return_to(struct op_simulation *simulation, struct op_text *text,
			   uint64_t address);

/* Simulates the path that the search has taken, with or without the instruction being visited. */
void op_simulate_path(struct op_simulation *simulation, const struct op_search *search,
		      bool includes_last);

/* The address that an origin was loaded from. Its own origin is OP_UNKNOWN if there is none. */
struct op_value op_simulation_source(const struct op_simulation *simulation, uint32_t origin);

static inline struct op_value op_value_plus(struct op_value value, int64_t amount)
{
	return (struct op_value){ value.origin, (int32_t)((uint32_t)value.offset + amount) };
}

static inline bool op_values_are_equal(struct op_value a, struct op_value b)
{
	return a.origin == b.origin && a.offset == b.offset;
}

/* For values of one origin. */
static inline int32_t op_value_distance(struct op_value from, struct op_value to)
{
	return op_value_plus(to, -(int64_t)from.offset).offset;
}

/* Simulates a return, as the target of a tail call will make one. */
void op_simulate_return(struct op_simulation *simulation);

#endif
