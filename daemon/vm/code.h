/*
 * A map of the machine code that a VM has generated. A site is an address in it that has been seen
 * in a stack, with the frames that it stands for.
 */
#ifndef DAEMON_VM_CODE_H
#define DAEMON_VM_CODE_H

#include "daemon/script/functions.h"
#include "daemon/vm/facts.h"
#include "libop/unwind/code/text.h"

/* The innermost first. NULL stands for frames that are not known. */
struct op_vm_names {
	OP_VECTOR_FIELDS(struct op_script_frame *);
};

/* One piece of code. Each kind of VM embeds this as the first member of its own struct. */
struct op_vm_code {
	struct op_fact fact;
	uint64_t start;
	uint64_t end;
	struct op_buffer bytes;
	struct op_vm_names names; /* the frames of all its sites, which it holds references to */
	OP_VECTOR(uint64_t) site_keys;
};

/* What is known of the frames at one address. Each VM defines flags, depth and position. */
struct op_vm_site {
	uint64_t key;
	struct op_vm_code *code;
	uint32_t first_name;
	uint16_t name_count;
	uint16_t flags;
	int32_t depth;
	int32_t position;
};

struct op_placed_code {
	uint64_t start;
	struct op_vm_code *code;
};

/* Set facts, and leave the rest zero. */
struct op_code_map {
	struct op_facts *facts;
	OP_VECTOR(struct op_placed_code) pieces; /* in order, without overlaps */
	OP_TABLE(struct op_vm_site) sites;
};

/* Its code is retired, so the facts must be deinitialized after this. */
void op_code_map_deinit(struct op_code_map *map);
void op_vm_code_deinit(struct op_vm_code *code);

/* Reads its instructions. */
bool op_vm_code_read(struct op_facts *facts, struct op_vm_code *code, uint64_t start, uint64_t end);

/* It borrows the code's bytes, and needs no deinit. */
struct op_text op_vm_code_text(const struct op_vm_code *code);

/* Adds the code, and retires any that it overlaps. */
void op_code_map_add(struct op_code_map *map, struct op_vm_code *code);

/* These two return NULL as op_facts_find does. For a return address, look up the byte before it. */
struct op_vm_code *op_code_map_find(struct op_code_map *map, uint64_t address);

static inline const struct op_vm_site *op_code_map_site(struct op_code_map *map, uint64_t pc,
							bool was_called)
{
	const struct op_vm_site *site =
		op_table_find(&map->sites, &(uint64_t){ 2 * pc + was_called });

	return site && op_facts_rely_on(map->facts, &site->code->fact) ? site : NULL;
}

/* Set the site's code and numbers. A site is valid until the map changes. */
const struct op_vm_site *op_code_map_add_site(struct op_code_map *map, uint64_t pc, bool was_called,
					      struct op_vm_site site,
					      const struct op_vm_names *names);

/* Retires the code that was last used before that time. */
void op_code_map_sweep(struct op_code_map *map, uint64_t time);

#endif
