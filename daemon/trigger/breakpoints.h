/*
 * The breakpoints in one address space. They are trap instructions, which every machine has and of
 * which there can be any number.
 *
 * While any thread wants a breakpoint it stays in place, so that none can slip past. A thread that
 * has hit it goes on by a detour: a copy of the instruction elsewhere. One that nobody wants is
 * removed when it is next hit, and then the instruction runs where it is.
 */
#ifndef DAEMON_TRIGGER_BREAKPOINTS_H
#define DAEMON_TRIGGER_BREAKPOINTS_H

#include "daemon/trigger/arch/arch.h"
#include "daemon/trigger/detours.h"

/* One beside the program and one beside the libraries, since instructions have a limited reach. */
enum { OP_DETOUR_AREAS = 2, OP_DETOUR_AREA_SIZE = 256 * 1024 };

struct op_breakpoint {
	uint64_t key; /* its address */
	struct op_instruction original;
	size_t wanted; /* by so many threads */
	bool is_inserted;
	unsigned long detour; /* or 0 */
	bool has_written_detour;
};

struct op_breakpoints {
	int memory_fd;

	/* Removed ones stay: a thread may have hit one just before. */
	OP_TABLE(struct op_breakpoint) table;
	unsigned long areas[OP_DETOUR_AREAS];
	size_t area_used[OP_DETOUR_AREAS];
};

/* Both leave something to deinitialise, even if they fail. */
int op_breakpoints_init(struct op_breakpoints *breakpoints, pid_t pid, struct op_error *err);
int op_breakpoints_init_forked(struct op_breakpoints *breakpoints, pid_t pid,
			       const struct op_breakpoints *parent, struct op_error *err);
void op_breakpoints_deinit(struct op_breakpoints *breakpoints);

/* These come in pairs, even if the first fails. */
int op_breakpoints_want(struct op_breakpoints *breakpoints, unsigned long address, bool is_at_call,
			struct op_error *err);
void op_breakpoints_release(struct op_breakpoints *breakpoints, unsigned long address);

/* NULL if there never was one. Valid until the next is wanted. */
struct op_breakpoint *op_breakpoints_find(struct op_breakpoints *breakpoints,
					  unsigned long address);

/* Does not wait for its next hit. */
void op_breakpoints_remove_if_unwanted(struct op_breakpoints *breakpoints, unsigned long address);
void op_breakpoints_remove_all(struct op_breakpoints *breakpoints);

/*
 * Changes the registers of a thread of process pid, so that it goes on past the breakpoint. If
 * that cannot be done with the breakpoint in place, it is removed, and the result is false.
 */
bool op_breakpoints_pass(struct op_breakpoints *breakpoints, unsigned long address, pid_t pid,
			 struct op_detours *detours, struct op_registers *registers);

#endif
