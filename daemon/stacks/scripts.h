/*
 * Adds a script's frames to a native stack, which keeps all of its own. Each group of them becomes
 * the caller of the loop that runs it, so the sampled instruction stays the first frame. Groups
 * whose loops are not in the stack come last, after the label for missing frames.
 */
#ifndef DAEMON_STACKS_SCRIPTS_H
#define DAEMON_STACKS_SCRIPTS_H

#include "daemon/stacks/loops.h"

struct op_script_insertion {
	size_t after; /* the index of a native frame */
	struct op_frame frame;
};

struct op_seen_language {
	const struct op_language *language;
	struct op_live_image *image;
	struct op_script_frame *unknown; /* it stands for any number of frames */
};

/* All zeros is one that adds nothing. */
struct op_script_stage {
	struct op_interpreters *interpreters;
	OP_VECTOR(struct op_seen_language) languages;

	/* Room for the sample in hand. */
	struct op_script_stack blocked;
	struct op_loops loops;
	OP_VECTOR(struct op_script_insertion) insertions;
};

void op_script_stage_deinit(struct op_script_stage *stage);

#endif
