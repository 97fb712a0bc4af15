/* The places in one process that matter to the triggers. All zeros is none. */
#ifndef DAEMON_TRIGGER_SITES_H
#define DAEMON_TRIGGER_SITES_H

#include "daemon/trigger/lookup.h"
#include "daemon/trigger/options.h"

enum op_site_kind {
	OP_SITE_START,
	OP_SITE_STOP,

	/* These show a function being left without a return. */
	OP_SITE_SETJMP,
	OP_SITE_LONGJMP,
	OP_SITE_CATCH,
	OP_SITE_KINDS,
};

struct op_sites {
	struct op_addresses of_kind[OP_SITE_KINDS];
	bool is_inside_function[OP_SITE_KINDS];
	bool until_return; /* the start and the stop are one function */
	const char *program; /* its path */
};

struct op_site_search {
	const struct op_triggers *triggers;
	pid_t pid;
	const struct op_loaded_files *loaded;
	const struct op_code_file *command; /* the program that addresses are in, or NULL */
	bool must_find; /* else the process may be a wrapper or a helper */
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
	return op_addresses_contain(&sites->of_kind[kind], address);
}

#endif
