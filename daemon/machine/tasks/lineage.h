/*
 * A process's place in the tree of processes, with its arguments. It outlives the process for as
 * long as a descendant does.
 *
 * A fork and its first exec are one node. Each further exec is a child of the one before, so that
 * "nice cc" shows both programs.
 */
#ifndef DAEMON_MACHINE_TASKS_LINEAGE_H
#define DAEMON_MACHINE_TASKS_LINEAGE_H

#include "daemon/host/host.h"

struct op_lineage {
	unsigned references;
	int32_t pid;
	uint64_t start_time; /* it only has to differ between processes with the same pid */
	struct op_lineage *parent; /* NULL if it is unknown */
	char name[OP_COMM_SIZE];
	bool is_fork; /* it still runs its parent's program */

	/* The path of its program until the arguments have been read or given up, and then NULL. */
	char *unread_program;
	struct op_words arguments;

	/* Its attribute set in a window, cached for daemon/aggregate/contexts.c. */
	uint64_t window_serial; /* 0 if it is stale */
	uint32_t attributes;
};

/* It has one reference, which is the caller's. parent may be NULL. */
struct op_lineage *op_lineage_create(int32_t pid, uint64_t start_time, struct op_lineage *parent,
				     const char *name);

/* These add and drop a reference. Both accept NULL. */
struct op_lineage *op_lineage_hold(struct op_lineage *lineage);
void op_lineage_release(struct op_lineage *lineage);

/* Gives it a parent if it has none, and if that makes no cycle. */
void op_lineage_adopt(struct op_lineage *lineage, struct op_lineage *parent);

/* Returns a reference to the node that stands for the process after an exec. */
struct op_lineage *op_lineage_exec(struct op_lineage *before, uint64_t time, const char *name);

/* Tries to read the arguments, if they are still unread. True if it got them just now. */
bool op_lineage_read_arguments(struct op_lineage *lineage, const struct op_host *host);

#endif
