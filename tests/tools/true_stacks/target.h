/* A program that runs one instruction at a time. */
#ifndef TESTS_TOOLS_TRUE_STACKS_TARGET_H
#define TESTS_TOOLS_TRUE_STACKS_TARGET_H

#include "daemon/host/host.h"
#include "libop/unwind/registers.h"

/* run returns this or the number of a signal. A single step ends with SIGTRAP. */
enum { TARGET_HAS_EXITED = 0 };

struct target {
	pid_t pid;
	struct op_host host; /* which knows the program's mappings */

	/* Delivers the signal unless it is 0, and returns why the program has stopped. */
	int (*run)(struct target *target, bool only_one_step, int signal);

	void (*read_registers)(struct target *target, struct op_user_registers *registers);

	/* Returns how much could be read. */
	size_t (*read_memory)(struct target *target, uint64_t address, void *bytes, size_t size);
};

/* These two stop the program at its first instruction. They exit if they fail. */

/* For x86-64 and i386, on an x86-64 machine. */
struct target *start_traced(char **command);

/* For a static program, under one of QEMU's user-mode emulators. */
struct target *start_emulated(const char *name, const char *program);

/* Stops all of its threads but the main one, for good. */
void hold_other_threads(const struct target *target);

#endif
