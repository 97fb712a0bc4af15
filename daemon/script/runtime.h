/* A runtime is the program or library that holds an interpreter or a virtual machine. */
#ifndef DAEMON_SCRIPT_RUNTIME_H
#define DAEMON_SCRIPT_RUNTIME_H

#include <linux/types.h>

#include "daemon/script/walk/abi.h"
#include "libop/image/symtab.h"

enum { OP_MOST_RUNTIME_SEGMENTS = 4, OP_LOOP_PARTS = 2, OP_MOST_RUNTIME_VALUES = 32 };

/* It owns nothing, so it can be copied. */
struct op_runtime {
	const struct op_language *language;
	char problem[160]; /* empty if its frames can be read */
	uint64_t bias; /* the load bias in one process; 0 for a file */

	/*
	 * For an interpreter. Until a process adopts it, the address has no bias and the salt is 0.
	 */
	struct op_script_process process;

	/* For a virtual machine. Each kind of VM defines what these mean. */
	uint64_t values[OP_MOST_RUNTIME_VALUES];

	size_t segment_count;
	struct op_code_segment segments[OP_MOST_RUNTIME_SEGMENTS];

	/*
	 * The file offsets of the interpreter's main loop and of its .cold part. Either may be
	 * empty.
	 */
	struct {
		uint64_t start;
		uint64_t end;
	} loop[OP_LOOP_PARTS];
};

/* Computes the load bias from a mapping. Fails if that has none of the runtime's code. */
bool op_runtime_load_bias(const struct op_runtime *runtime, struct op_code_segment mapping,
			  uint64_t *bias);

static inline bool op_runtime_knows_loop(const struct op_runtime *runtime)
{
	return runtime->loop[0].end;
}

static inline bool op_runtime_is_in_loop(const struct op_runtime *runtime, uint64_t offset)
{
	for (size_t i = 0; i < OP_LOOP_PARTS; i++) {
		if (offset >= runtime->loop[i].start && offset < runtime->loop[i].end)
			return true;
	}
	return false;
}

#endif
