/* One thread's position relative to the measured region, and the breakpoints that can change it. */
#ifndef DAEMON_TRIGGER_REGION_H
#define DAEMON_TRIGGER_REGION_H

#include "daemon/trigger/space.h"

enum op_phase { OP_BEFORE_REGION, OP_IN_REGION, OP_AFTER_REGION };

/* A zeroed struct is a thread that has not yet entered the region. */
struct op_region {
	enum op_phase phase;
	bool is_watching;

	/* For a region that lasts until its function returns. */
	unsigned long entry_sp;
	unsigned long return_address;
	struct op_site_addresses inner_jump_buffers;
};

/* Sets the breakpoints that the current phase needs. After a failure, the others are still set. */
int op_region_watch(struct op_region *region, struct op_traced_space *space, struct op_error *err);

/* Releases the breakpoints and frees the region's memory. The phase is kept. */
void op_region_unwatch(struct op_region *region, struct op_traced_space *space);

/*
 * Handles a breakpoint hit, which may be meant for another thread. It may change the phase even if
 * it fails.
 */
int op_region_hit(struct op_region *region, struct op_traced_space *space, pid_t tid,
		  const struct op_registers *registers, bool repeats, struct op_error *err);

#endif
