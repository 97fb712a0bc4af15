/* Sites are the addresses in a process where triggers need breakpoints. All zeros is empty. */
#ifndef DAEMON_TRIGGER_SITES_H
#define DAEMON_TRIGGER_SITES_H

#include "daemon/trigger/lookup.h"
#include "daemon/trigger/options.h"

enum op_site_kind {
	OP_SITE_START,
	OP_SITE_STOP,

	/* These detect that a longjmp or an exception has left the function. */
	OP_SITE_SETJMP,
	OP_SITE_LONGJMP,
	OP_SITE_CATCH,
	OP_SITE_KINDS,
};

struct op_sites {
	struct op_site_addresses of_kind[OP_SITE_KINDS];
	bool is_inside_function[OP_SITE_KINDS];
	bool until_return; /* the start and the stop are one function */
	const char *program; /* its path */
};

struct op_site_search {
	const struct op_triggers *triggers;
	pid_t pid;
	const struct op_loaded_files *loaded;
	/* The program that address triggers refer to, or NULL. */
	const struct op_code_file *command;
	bool must_find; /* false for a wrapper or a helper, which need not have the triggers */
	struct op_notices *notices;
};

/* Leaves no sites if it fails. */
int op_sites_find(struct op_sites *sites, const struct op_site_search *search,
		  struct op_error *err);
void op_sites_copy(struct op_sites *copy, const struct op_sites *sites);
void op_sites_deinit(struct op_sites *sites);

static inline bool op_sites_have(const struct op_sites *sites, enum op_site_kind kind,
				 unsigned long address)
{
	return op_site_addresses_contain(&sites->of_kind[kind], address);
}

#endif
