/*
 * Finds the interpreter's loops in a native stack. Each run of the loop has one native frame, and
 * runs a group of script frames: one that native code has called, and all that this calls directly.
 */
#ifndef DAEMON_STACKS_LOOPS_H
#define DAEMON_STACKS_LOOPS_H

#include "daemon/stacks/interpreters.h"
#include "daemon/stacks/stack.h"

struct op_loops {
	OP_VECTOR(size_t) frames; /* their indexes in the stack, from the innermost */
	size_t beyond; /* how many more are known to be past the end of a truncated stack */
	bool are_all_known;
};

/* Replaces what loops has. The script's stack may be NULL. */
void op_find_loops(struct op_loops *loops, const struct op_stack *stack,
		   const struct op_interpreter *interpreter, const struct op_script_stack *script);

/* Takes the runtime's innermost frame for the only loop, if there is such a frame. */
void op_assume_loop(struct op_loops *loops, const struct op_stack *stack,
		    const struct op_interpreter *interpreter);

#endif
