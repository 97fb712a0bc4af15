/* From a trigger as it was typed to the addresses in a process. */
#ifndef DAEMON_TRIGGER_LOOKUP_H
#define DAEMON_TRIGGER_LOOKUP_H

#include "daemon/common/notices.h"
#include "daemon/trigger/program.h"

/* One function may have several: versions, a compiler's copies, the variants of a constructor. */
struct op_addresses {
	OP_VECTOR_FIELDS(unsigned long);
};

bool op_addresses_contain(const struct op_addresses *addresses, unsigned long address);

enum op_lookup_result { OP_LOOKUP_REFUSED = -1, OP_LOOKUP_FOUND, OP_LOOKUP_ABSENT };

/* The program's own function goes before a library's, and an exported one before a local one. */
enum op_lookup_result op_look_up_function(const struct op_loaded_files *loaded, const char *name,
					  struct op_addresses *found, struct op_notices *notices,
					  struct op_error *err);

/* Says that it is absent, and what may have been meant. Returns -1. */
int op_explain_absent_function(const struct op_loaded_files *loaded, const char *name,
			       struct op_error *err);

/* Adds every function that has exactly this symbol. */
void op_look_up_symbol(const struct op_loaded_files *loaded, const char *symbol,
		       struct op_addresses *found);

#endif
