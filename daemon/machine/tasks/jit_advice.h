/* Tells the user how to make each JIT runtime write out the names of its code. */
#ifndef DAEMON_MACHINE_TASKS_JIT_ADVICE_H
#define DAEMON_MACHINE_TASKS_JIT_ADVICE_H

#include "daemon/machine/images/address_space.h"

/* Recognizes the runtime by the files that the process has mapped. Never NULL. */
const char *op_jit_advice(const struct op_address_space *space);

#endif
