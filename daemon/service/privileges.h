/* The daemon keeps only the capabilities that it needs. doc/security.md says what each is for. */
#ifndef DAEMON_SERVICE_PRIVILEGES_H
#define DAEMON_SERVICE_PRIVILEGES_H

#include "daemon/source/perf/plan.h"
#include "libop/session/write/directory.h"

/* Capabilities are per thread, so call this before starting any other thread. */
int op_drop_privileges(const struct op_session_dir *dir, const struct op_plan *plan,
		       struct op_error *err);

#endif
