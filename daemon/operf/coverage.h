/* Holds the samples of a command against the CPU time that it used, and explains a shortfall. */
#ifndef DAEMON_OPERF_COVERAGE_H
#define DAEMON_OPERF_COVERAGE_H

#include "daemon/collector.h"
#include "daemon/operf/child.h"

void op_check_coverage(struct op_collector *collector, const struct op_plan *plan,
		       const struct op_child *child, const char *command,
		       struct op_notices *notices);

#endif
