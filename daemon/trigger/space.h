/* A traced address space, from its exec to the point where its triggers are known. */
#ifndef DAEMON_TRIGGER_SPACE_H
#define DAEMON_TRIGGER_SPACE_H

#include "daemon/trigger/breakpoints.h"
#include "daemon/trigger/sites.h"

/* What the spaces of one command share. */
struct op_space_context {
	const struct op_triggers *triggers;
	struct op_notices *notices;
	struct op_code_files files;
	const struct op_code_file *command; /* NULL if it is a script */
};

struct op_traced_space {
	size_t references;
	struct op_breakpoints breakpoints;
	struct op_sites sites;
	bool is_command; /* and no script, so it must have the triggers */

	/* The libraries are yet to come, and so are the sites. */
	bool is_loading;
	struct op_startup startup;
	unsigned long bias;
	unsigned long loader_hook;
};

/* With one reference, and no breakpoints. */
struct op_traced_space *op_traced_space_create(void);
void op_traced_space_release(struct op_traced_space *space);

/* For a new space, at the exec. is_first says that this is the command's own. */
int op_traced_space_exec(struct op_traced_space *space, pid_t pid, bool is_first,
			 struct op_space_context *context, struct op_error *err);

/* For a new space, of a child that has a copy of the parent's memory. */
int op_traced_space_fork(struct op_traced_space *space, pid_t pid,
			 const struct op_traced_space *parent, struct op_error *err);

/* For each hit while it is loading. That may end the loading, also if it fails. */
int op_traced_space_follow_loader(struct op_traced_space *space, pid_t pid, unsigned long address,
				  struct op_space_context *context, struct op_error *err);

#endif
