/* A host that answers from memory. Tests can set its clock and hold up its answers. */
#ifndef TESTS_UNIT_MEMORY_HOST_H
#define TESTS_UNIT_MEMORY_HOST_H

#include <stdatomic.h>

#include "daemon/host/host.h"

struct memory_host {
	struct op_host host;
	_Atomic uint64_t now;

	/* Its only process, if the pid is not 0. It has one thread and one mapping. */
	int32_t pid;
	struct op_mapping_record mapping;

	/* The only symbol in kallsyms outside the kernel's own text, if this is not 0. */
	uint64_t trampoline;

	atomic_uint slow_answers; /* how many have been asked for */
};

/* There is only one, since errands may outlive a test. This resets it. */
struct memory_host *memory_host_start(void);

/* Until it is let go, the host does not list its processes, read kallsyms or open a file. */
void memory_host_hold_up(void);
void memory_host_let_go(void);

/* The mapping of an ELF file's code, where the file would be with this bias. */
struct op_mapping_record mapping_of_code(const char *path, uint64_t bias);

#endif
