/*
 * The software breakpoints of one address space. Unlike debug registers, trap instructions exist on
 * every machine and are not limited in number.
 *
 * A breakpoint stays inserted while any thread wants it, so that no thread can miss it. A thread
 * that has hit it continues through a detour: a relocated copy of the original instruction
 * (displaced stepping). A breakpoint that no thread wants is removed at its next hit, and the
 * instruction then runs in place.
 */
#ifndef DAEMON_TRIGGER_BREAKPOINTS_H
#define DAEMON_TRIGGER_BREAKPOINTS_H

#include "daemon/trigger/arch/arch.h"
#include "daemon/trigger/detours.h"

/* Detours go near the program or the libraries, since pc-relative offsets have limited range. */
enum { OP_DETOUR_AREAS = 2, OP_DETOUR_AREA_SIZE = 256 * 1024 };

struct op_breakpoint {
	uint64_t key; /* its address */
	struct op_instruction original;
	size_t wanted; /* the number of threads that want it */
	bool is_inserted;
	unsigned long detour; /* the address of its detour, or 0 */
	bool has_written_detour;
};

struct op_breakpoints {
	int memory_fd;

	/* Removed breakpoints keep their entries, since a hit may not be reported yet. */
	OP_TABLE(struct op_breakpoint) table;
	unsigned long areas[OP_DETOUR_AREAS];
	size_t area_used[OP_DETOUR_AREAS];
};

/* After either of these, call op_breakpoints_deinit even if it failed. */
int op_breakpoints_init(struct op_breakpoints *breakpoints, pid_t pid, struct op_error *err);
int op_breakpoints_init_forked(struct op_breakpoints *breakpoints, pid_t pid,
			       const struct op_breakpoints *parent, struct op_error *err);
void op_breakpoints_deinit(struct op_breakpoints *breakpoints);

/* These count references. Every want needs a release, even a want that failed. */
int op_breakpoints_want(struct op_breakpoints *breakpoints, unsigned long address, bool is_at_call,
			struct op_error *err);
void op_breakpoints_release(struct op_breakpoints *breakpoints, unsigned long address);

/* Returns NULL if address never had a breakpoint. Valid until the next op_breakpoints_want. */
struct op_breakpoint *op_breakpoints_find(struct op_breakpoints *breakpoints,
					  unsigned long address);

/* Removes an unwanted breakpoint now, instead of at its next hit. */
void op_breakpoints_remove_if_unwanted(struct op_breakpoints *breakpoints, unsigned long address);
void op_breakpoints_remove_all(struct op_breakpoints *breakpoints);

/*
 * Changes the registers of a thread of process pid so that it continues past the breakpoint. If the
 * instruction can be neither emulated nor relocated, this removes the breakpoint and returns false.
 */
bool op_breakpoints_pass(struct op_breakpoints *breakpoints, unsigned long address, pid_t pid,
			 struct op_detours *detours, struct op_registers *registers);

#endif
