/*
 * A source of wall time. It passes on the live source's records, and adds samples of threads that
 * are off the CPU, and each thread's times. An implementation embeds this as its first member.
 */
#ifndef DAEMON_SOURCE_WAIT_WALL_SOURCE_H
#define DAEMON_SOURCE_WAIT_WALL_SOURCE_H

#include "daemon/host/host.h"
#include "daemon/source/perf/live_source.h"

struct op_wall_source {
	struct op_source source;
	struct op_live_source *live;

	/*
	 * Begins the threads' accounts, which go on until the last census. The live source must be
	 * sampling. pids has the target's living processes.
	 */
	void (*start)(struct op_wall_source *wall, const struct op_pids *pids);
	void (*destroy)(struct op_wall_source *wall);

	uint64_t read_at; /* when it wants to be read again, whatever the rings hold */
};

/* Follows every switch with BPF. It fails if the kernel or our rights do not allow that. */
struct op_wall_source *op_switch_source_create(struct op_live_source *live,
					       struct op_notices *notices, struct op_error *err);

/* Looks at the threads in /proc from time to time, which needs no privileges. */
struct op_wall_source *op_polling_source_create(struct op_live_source *live,
						struct op_notices *notices, struct op_error *err);

#endif
