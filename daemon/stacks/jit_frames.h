/* Finds the caller of JIT code in the cases in which its frame pointer would not. */
#ifndef DAEMON_STACKS_JIT_FRAMES_H
#define DAEMON_STACKS_JIT_FRAMES_H

#include "daemon/stacks/guess.h"
#include "libutil/units.h"

/*
 * For the outermost frame so far, which has no file. If the caller is found, state has its
 * registers. OP_CALLER_UNKNOWN leaves the matter to the frame pointer.
 */
enum op_guess_outcome op_find_jit_caller(struct op_walk *walk, struct op_unwind_state *state);

/*
 * PHP's own JIT code is in one large mapping, while that of regular expressions is in small ones.
 */
static inline bool op_is_in_opcode_cache(struct op_place place)
{
	return place.mapping && !place.mapping->image &&
	       place.mapping->end - place.mapping->start >= OP_MIB;
}

#endif
