/* What ocount watches: a command, CPUs, processes or threads. */
#ifndef DAEMON_OCOUNT_TARGET_H
#define DAEMON_OCOUNT_TARGET_H

#include "daemon/host/live/proc.h"
#include "libop/event/cpu.h"

enum op_count_target_kind {
	OP_COUNT_COMMAND,
	OP_COUNT_SYSTEM,
	OP_COUNT_CPUS,
	OP_COUNT_PROCESSES,
	OP_COUNT_THREADS,
};

struct op_count_target {
	enum op_count_target_kind kind;
	struct op_words command;
	char *path; /* of the command's program */
	struct op_cpu_list cpus;
	struct op_pids tasks; /* processes or threads */
};

static inline bool op_count_target_is_cpus(const struct op_count_target *target)
{
	return target->kind == OP_COUNT_SYSTEM || target->kind == OP_COUNT_CPUS;
}

/* Validates, sorts and deduplicates the ids, or finds the command's path or the online CPUs. */
int op_count_target_resolve(struct op_count_target *target, struct op_error *err);
void op_count_target_deinit(struct op_count_target *target);

/* Whether the target is a list of processes or threads that have all exited. */
bool op_count_target_has_ended(const struct op_count_target *target);

#endif
