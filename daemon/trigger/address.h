/* Validates a trigger given as an address. A breakpoint inside an instruction would corrupt it. */
#ifndef DAEMON_TRIGGER_ADDRESS_H
#define DAEMON_TRIGGER_ADDRESS_H

#include "daemon/trigger/program.h"

struct op_checked_address {
	unsigned long address; /* the run-time address */
	bool is_entry; /* it is the first instruction of a function */
};

/* text is a link-time address in the program that pid is running. */
int op_check_address(pid_t pid, const struct op_loaded_file *program, const char *text,
		     struct op_checked_address *checked, struct op_error *err);

#endif
