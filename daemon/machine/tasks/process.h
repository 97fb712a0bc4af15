/* One program in one process, with its mappings. An exec starts a new one. */
#ifndef DAEMON_MACHINE_TASKS_PROCESS_H
#define DAEMON_MACHINE_TASKS_PROCESS_H

#include "daemon/machine/images/address_space.h"
#include "daemon/machine/images/image_table.h"
#include "daemon/machine/tasks/lineage.h"

/* This belongs to daemon/stacks/interpreters.c. */
struct op_process_script {
	struct op_interpreter *interpreter; /* or NULL; the process owns it */
	unsigned awaited_probes;
	uint16_t samples; /* only its first few are counted */
	uint8_t failed_probes;
	bool is_searched; /* the mappings that it began with have been looked at */
};

struct op_process {
	unsigned references; /* from its tasks, and from work that outlasts them */
	unsigned living_threads;
	int32_t pid;
	int32_t parent;
	struct op_lineage *lineage; /* NULL unless the tree of processes is kept */
	struct op_address_space *space;
	struct op_live_image *jit_code; /* all its anonymous memory; made when first needed */

	/* The program's path. It is NULL from an exec until the program is mapped. */
	char *application;

	/* When it was read from /proc, or 0. That scan already reflects any earlier record. */
	uint64_t scanned_at;

	/* Before this time it may have been running another program. */
	uint64_t known_since;
	uint64_t ended_at; /* when its last thread did */
	bool awaits_exec; /* it is the command, but still runs operf's code */
	bool superseded; /* by an exec */
	bool is_idle; /* it stands for the kernel's idle tasks */
	bool is_unreadable; /* the host would not show its mappings */

	struct op_process_script script;

	/* These belong to daemon/aggregate/: see contexts.h and filter.c. */
	uint32_t placeholder;
	signed char passes_filter;
};

/* It has no references yet. application may be NULL. */
struct op_process *op_process_create(int32_t pid, const char *application);
void op_process_release(struct op_process *process);

/* Adds a mapping that one of its threads made at the given time, or was found to have then. */
void op_process_map(struct op_process *process, struct op_image_table *images, int32_t tid,
		    const struct op_mapping_record *record, uint64_t time, uint64_t known_since);

struct op_live_image *op_process_jit_code(struct op_process *process);

/*
 * Turns a user address into a place. The place is all zeros if no mapping is known to have been
 * there at that time. guess is NULL, or one of the process's mappings to try first.
 */
static inline struct op_place op_process_find(struct op_process *process, uint64_t address,
					      uint64_t time, const struct op_mapping *guess)
{
	const struct op_mapping *mapping = guess;

	if (!mapping || address < mapping->start || address >= mapping->end)
		mapping = op_address_space_find(process->space, address);
	if (!mapping || time < mapping->known_since)
		return (struct op_place){ 0 };
	return (struct op_place){ mapping->image ?: op_process_jit_code(process),
				  address - mapping->start + mapping->offset, mapping };
}

#endif
