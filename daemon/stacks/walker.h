/* Turns what a sample carries into its call stack, by running the stages of stages.h. */
#ifndef DAEMON_STACKS_WALKER_H
#define DAEMON_STACKS_WALKER_H

#include "daemon/machine/machine.h"
#include "daemon/stacks/memo.h"
#include "daemon/stacks/scripts.h"
#include "daemon/stacks/stack.h"
#include "daemon/stacks/tables.h"
#include "daemon/stacks/vm_frames.h"

struct op_walker {
	struct op_machine *machine;
	size_t longest_chain; /* as in struct op_source */
	struct op_unwind_tables tables;
	struct op_memos memos;
	struct op_script_stage scripts;
	struct op_vm_groups vm_groups;
	struct op_live_image *gap; /* the label that stands for missing frames */
	struct op_stack stack;
};

/*
 * The walker must be all zeros. The draining thread's has the number 0. Call deinit even if this
 * fails.
 */
int op_walker_init(struct op_walker *walker, unsigned number, struct op_machine *machine,
		   size_t longest_chain, struct op_error *err);
void op_walker_deinit(struct op_walker *walker);

/*
 * The stack is valid until the next call. If stacks are not recorded, it is just the sampled
 * instruction, and the script frame that this serves. NULL means that an unwind table is still
 * being loaded: try again when a lookup is done, or after op_unwind_tables_give_up.
 * walked_ahead is NULL, or what op_walk_user_frames has found.
 */
const struct op_stack *op_walk_stack(struct op_walker *walker,
				     const struct op_placed_sample *sample,
				     const struct op_user_frames *walked_ahead);

/*
 * Unwinds the copy of the stack in a sample whose process runs no script. Of the machine, it reads
 * only that process, so another thread can do this. False if it lacks an unwind table.
 */
bool op_walk_user_frames(struct op_walker *walker, const struct op_placed_sample *sample,
			 struct op_user_frames *frames);

#endif
