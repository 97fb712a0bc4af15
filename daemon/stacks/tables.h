/*
 * The unwind tables of the images in use. They are loaded on a thread of their own, and dropped
 * when they are unused or over a budget.
 */
#ifndef DAEMON_STACKS_TABLES_H
#define DAEMON_STACKS_TABLES_H

#include "daemon/host/lookup.h"
#include "daemon/machine/tasks/tasks.h"
#include "libop/unwind/jit_cfi.h"

/* Holds one image's unwind table, from the request for it until it is dropped. */
struct op_unwind_slot {
	struct op_lookup lookup;
	const struct op_host *host;
	struct op_live_image *image;
	struct op_image_user user;
	struct op_unwind_table *table; /* once the lookup is done; NULL if it could not be loaded */
	struct op_jit_cfi *jit; /* in place of that, if the image is a jitdump */
	uint64_t read_at; /* when that was last read to its end */

	/* For the thread of the walker alone. */
	uint64_t used_at; /* on the records' clock */
	bool is_overdue; /* samples have stopped waiting for it */
};

/* A table caches its answers, so each walker has tables of its own. */
struct op_unwind_tables {
	const struct op_host *host;
	unsigned walker; /* its number, below OP_MOST_WALKERS */
	struct op_lookup_thread loader;
	OP_VECTOR(struct op_unwind_slot *) slots;
};

int op_unwind_tables_init(struct op_unwind_tables *tables, const struct op_host *host,
			  unsigned walker, int lookup_done_fd, struct op_error *err);

/* NULL unless the image's table has been requested. */
static inline struct op_unwind_slot *op_unwind_tables_find(const struct op_unwind_tables *tables,
							   const struct op_live_image *image)
{
	return image->unwind_tables[tables->walker];
}

/* Safe on all zeros. */
void op_unwind_tables_deinit(struct op_unwind_tables *tables);

/* Gives the place's image a slot, and starts to load its table. task is one that maps it. */
struct op_unwind_slot *op_unwind_tables_request(struct op_unwind_tables *tables,
						const struct op_task *task,
						const struct op_place *place);

/* Starts to read the code that the table wants. The slot's lookup begins again for that. */
void op_unwind_tables_request_code(struct op_unwind_tables *tables, const struct op_task *task,
				   const struct op_place *place);

/*
 * The slot of the jitdump that the task's process has mapped. If the file may have grown by this
 * time, its lookup begins again.
 */
struct op_unwind_slot *op_unwind_tables_of_jitdump(struct op_unwind_tables *tables,
						   const struct op_task *task, uint64_t time);

/* Marks the tables being loaded as overdue. Returns false if there was none left to mark. */
bool op_unwind_tables_give_up(struct op_unwind_tables *tables);

/* Drops the tables that have not been used for a while, and sooner if they take much memory. */
void op_unwind_tables_sweep(struct op_unwind_tables *tables, uint64_t now);

#endif
