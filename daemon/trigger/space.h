/* A traced address space. It follows the dynamic loader after exec, then looks up the triggers. */
#ifndef DAEMON_TRIGGER_SPACE_H
#define DAEMON_TRIGGER_SPACE_H

#include "daemon/trigger/breakpoints.h"
#include "daemon/trigger/sites.h"

/* State shared by all address spaces of one command. */
struct op_space_context {
	const struct op_triggers *triggers;
	struct op_notices *notices;
	struct op_code_files files;
	const struct op_code_file *command; /* the command's program, or NULL if it is a script */
};

struct op_traced_space {
	size_t references;
	struct op_breakpoints breakpoints;
	struct op_sites sites;
	bool is_command; /* it runs the command itself (not a script), so the triggers must exist */

	/* The dynamic loader has yet to map the libraries, so the sites are still unknown. */
	bool is_loading;
	struct op_startup startup;
	unsigned long bias;
	unsigned long loader_hook;
};

/* Creates a space with one reference and no breakpoints. */
struct op_traced_space *op_traced_space_create(void);
void op_traced_space_release(struct op_traced_space *space);

/* Sets up a new space at an exec. is_first is true for the exec that starts the command. */
int op_traced_space_exec(struct op_traced_space *space, pid_t pid, bool is_first,
			 struct op_space_context *context, struct op_error *err);

/* Sets up a new space for a forked child, which has a copy of the parent's memory. */
int op_traced_space_fork(struct op_traced_space *space, pid_t pid,
			 const struct op_traced_space *parent, struct op_error *err);

/* Call this for each breakpoint hit while is_loading. It may clear is_loading even if it fails. */
int op_traced_space_follow_loader(struct op_traced_space *space, pid_t pid, unsigned long address,
				  struct op_space_context *context, struct op_error *err);

#endif
