/*
 * Finds a frame's caller where there are no exact rules. Each method proposes a caller. A proposal
 * is accepted only if its return address follows a call that can lead to the frame.
 */
#ifndef DAEMON_STACKS_GUESS_H
#define DAEMON_STACKS_GUESS_H

#include "daemon/stacks/walk.h"
#include "libop/unwind/step.h"

enum op_guess_outcome {
	OP_CALLER_FOUND,
	OP_CALLER_UNKNOWN,
	OP_CALLER_PENDING,
	OP_CALLER_BEYOND_COPY,
	OP_CALLER_ON_OTHER_STACK,
	OP_NO_CALLER,
};

struct op_guess {
	enum op_guess_outcome outcome;
	bool is_interrupted; /* the caller's address is not a return address */
	bool is_provisional; /* it passes the check only because its call goes through a pointer */
	bool skips_frames;
};

/*
 * Finds the caller of the outermost frame so far. kind is what the unwind table says of that frame.
 * If the caller is found, state gets its registers.
 */
struct op_guess op_guess_caller(struct op_walk *walk, struct op_unwind_state *state,
				enum op_frame_kind kind);

#endif
