/* Resolves a trigger's function name to addresses in a process. */
#ifndef DAEMON_TRIGGER_LOOKUP_H
#define DAEMON_TRIGGER_LOOKUP_H

#include "daemon/common/notices.h"
#include "daemon/trigger/program.h"

/* A function may have several addresses: symbol versions, clones, or constructor variants. */
struct op_site_addresses {
	OP_VECTOR_FIELDS(unsigned long);
};

bool op_site_addresses_contain(const struct op_site_addresses *addresses, unsigned long address);

enum op_lookup_result { OP_LOOKUP_REFUSED = -1, OP_LOOKUP_FOUND, OP_LOOKUP_ABSENT };

/* Prefers the program's own function to a library's, and an exported one to a local one. */
enum op_lookup_result op_look_up_function(const struct op_loaded_files *loaded, const char *name,
					  struct op_site_addresses *found,
					  struct op_notices *notices, struct op_error *err);

/* Reports that there is no such function, suggesting similar names. Always returns -1. */
int op_explain_absent_function(const struct op_loaded_files *loaded, const char *name,
			       struct op_error *err);

/* Adds every function that has exactly this symbol. */
void op_look_up_symbol(const struct op_loaded_files *loaded, const char *symbol,
		       struct op_site_addresses *found);

#endif
