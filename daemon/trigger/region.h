/* Where one thread stands between the triggers, and which breakpoints can change that. */
#ifndef DAEMON_TRIGGER_REGION_H
#define DAEMON_TRIGGER_REGION_H

#include "daemon/trigger/space.h"

enum op_phase { OP_BEFORE_REGION, OP_IN_REGION, OP_AFTER_REGION };

/* All zeros is before it. */
struct op_region {
	enum op_phase phase;
	bool is_watching;

	/* For a region that lasts until its function returns. */
	unsigned long entry_sp;
	unsigned long return_address;
	struct op_addresses inner_jump_buffers;
};

/* Sets the breakpoints for its phase. If that fails, it is watching those that it can. */
int op_region_watch(struct op_region *region, struct op_traced_space *space, struct op_error *err);

/* Also frees what it holds. The phase stays. */
void op_region_unwatch(struct op_region *region, struct op_traced_space *space);

/* The thread has hit a breakpoint, perhaps another's. The phase may change, also on failure. */
int op_region_hit(struct op_region *region, struct op_traced_space *space, pid_t tid,
		  const struct op_registers *registers, bool repeats, struct op_error *err);

#endif
