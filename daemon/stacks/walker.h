/* Turns what a sample carries into the frames that called its instruction. */
#ifndef DAEMON_STACKS_WALKER_H
#define DAEMON_STACKS_WALKER_H

#include "daemon/machine/kernel/kernel_code.h"
#include "daemon/machine/tasks/tasks.h"
#include "daemon/stacks/tables.h"

enum { OP_MAX_FRAMES = 4096 };

struct op_frame {
	struct op_place place;
	bool is_return_address;
};

struct op_walker {
	struct op_kernel_code *kernel;
	struct op_unwind_tables *tables;
	size_t longest_chain; /* that the kernel gives */

	/* The result: the sampled instruction's caller first. */
	struct op_frame frames[OP_MAX_FRAMES];
	size_t frame_count;
};

/* Returns why the walk ended. A precise sample's address may be older than its stack. */
enum op_stack_root op_walk_stack(struct op_walker *walker, const struct op_task *task,
				 const struct op_record *record, bool is_precise);

#endif
