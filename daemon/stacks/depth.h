/* Decides which threads need more of their stack than the kernel copies, and asks for it. */
#ifndef DAEMON_STACKS_DEPTH_H
#define DAEMON_STACKS_DEPTH_H

#include "daemon/common/notices.h"
#include "daemon/machine/machine.h"
#include "daemon/source/capture/capture.h"
#include "daemon/stacks/stack.h"

struct op_depth_watch {
	struct op_capture *capture;
	struct op_notices *notices;
	unsigned told_in_session;
};

/* Call for each sample from a CPU, with its finished stack. */
void op_depth_watch_note(struct op_depth_watch *watch, const struct op_placed_sample *placed,
			 const struct op_stack *stack);

#endif
