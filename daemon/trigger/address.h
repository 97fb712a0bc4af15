/* A trigger that is an address. A breakpoint anywhere but on an instruction would do damage. */
#ifndef DAEMON_TRIGGER_ADDRESS_H
#define DAEMON_TRIGGER_ADDRESS_H

#include "daemon/trigger/program.h"

struct op_checked_address {
	unsigned long address; /* in memory */
	bool is_entry; /* of a function */
};

/* text is an address as linked in the program, which pid runs. */
int op_check_address(pid_t pid, const struct op_loaded_file *program, const char *text,
		     struct op_checked_address *checked, struct op_error *err);

#endif
