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

/* The walker must be all zeros. Call deinit even if this fails. */
int op_walker_init(struct op_walker *walker, struct op_machine *machine, size_t longest_chain,
		   struct op_error *err);
void op_walker_deinit(struct op_walker *walker);

/*
 * The stack is valid until the next call. If stacks are not recorded, it is just the sampled
 * instruction, and the script frame that this serves. NULL means that an unwind table is still
 * being loaded: try again when a lookup is done, or after op_unwind_tables_give_up.
 */
const struct op_stack *op_walk_stack(struct op_walker *walker,
				     const struct op_placed_sample *sample);

#endif
