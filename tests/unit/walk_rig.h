/* A stack walker for one process of the memory host, which runs an ELF file. */
#ifndef TESTS_UNIT_WALK_RIG_H
#define TESTS_UNIT_WALK_RIG_H

#include "daemon/stacks/walker.h"
#include "tests/unit/memory_host.h"

#define RIG_KERNEL_TEXT (UINT64_C(1) << 63)

struct walk_rig {
	struct op_machine machine;
	struct op_walker walker;
	struct op_symtab symbols;
	int lookup_done_fd;
	char *names;
};

struct walk_rig *walk_rig_start(const char *path, uint64_t bias);
void walk_rig_end(struct walk_rig *rig);

/* Waits for the unwind table if need be. */
const struct op_stack *walk_rig_walk(struct walk_rig *rig, const struct op_sample *sample);

/* The functions of the last stack, innermost first. Valid until the next call. */
const char *walk_rig_names(struct walk_rig *rig);

#endif
