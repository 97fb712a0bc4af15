/*
 * A fact is something that has been read of a virtual machine, such as a method or a piece of code.
 * Its address may be used again, so it has witnesses: numbers in that memory which would then
 * change.
 *
 * A fact that was first seen before a sample and is confirmed after it was true at the sample. A
 * walk lists the facts that it has relied on, and one system call then confirms them all.
 */
#ifndef DAEMON_VM_FACTS_H
#define DAEMON_VM_FACTS_H

#include "daemon/vm/memory.h"
#include "libutil/table.h"
#include "libutil/units.h"

enum { OP_MOST_WITNESSES = 6 };

struct op_witness {
	uint64_t address;
	uint64_t value;
	size_t size;
};

/* Where its subject lives. */
enum op_fact_home {
	OP_IN_CODE,
	OP_IN_METADATA,
	OP_IN_MOVING_HEAP, /* it is checked in other ways, so that it may move at any time */
	OP_FACT_HOMES,
};

/* The first member of what it describes. */
struct op_fact {
	uint64_t confirmed_at;
	uint64_t used_at; /* the time of a sample */
	uint64_t seen_at;
	uint32_t listed_in; /* the number of a walk */
	bool is_refuted;
	bool is_provisional; /* a part of it could not be read, so the next sweep forgets it */
	bool is_recent; /* it is in that list */
	uint8_t home;
	uint8_t witness_count;
	size_t size; /* in bytes, with all that it owns */
	void (*deinit)(struct op_fact *fact);
	struct op_witness witnesses[OP_MOST_WITNESSES];
};

/* Its kind's number, and one or two addresses. */
struct op_fact_key {
	uint64_t kind;
	uint64_t address;
	uint64_t other_address;
};

struct op_known_fact {
	struct op_fact_key key;
	struct op_fact *fact;
};

/* Set the first, and leave the rest zero. */
struct op_facts {
	struct op_vm_memory *memory;

	uint64_t sample_time;
	uint32_t walk;
	uint64_t
		reused_at[OP_FACT_HOMES]; /* when an address was last seen to be used again, or 0 */
	size_t size;
	OP_TABLE(struct op_known_fact) by_key;
	OP_VECTOR(struct op_fact *) listed;

	/*
	 * A batch is the samples that were waiting at one moment. These are likely to be in the
	 * next.
	 */
	OP_VECTOR(struct op_fact *) recent;
	uint64_t batch_began_at;
	size_t plain_walks; /* those of the batch that have needed nothing new */

	/* A sample's names may still point into these. */
	OP_VECTOR(struct op_fact *) retired;
};

void op_facts_deinit(struct op_facts *facts);

void op_facts_begin_walk(struct op_facts *facts, uint64_t sample_time);

static inline bool op_facts_have_room(const struct op_facts *facts)
{
	return facts->size < 64 * OP_MIB;
}

/*
 * Allocates a struct of that size, which must then be added or retired. NULL if none can be read.
 */
void *op_fact_create(struct op_facts *facts, size_t size, void (*deinit)(struct op_fact *fact));
void op_fact_grow(struct op_facts *facts, struct op_fact *fact, size_t size);
void op_fact_retire(struct op_facts *facts, struct op_fact *fact);

/* Reads a number, and makes it a witness. */
uint64_t op_fact_witness(struct op_facts *facts, struct op_fact *fact, uint64_t address,
			 size_t size);

void op_facts_add(struct op_facts *facts, struct op_fact_key key, struct op_fact *fact);

/* NULL unless the fact is known and has not been refuted. The walk then relies on it. */
void *op_facts_find(struct op_facts *facts, struct op_fact_key key);

/*
 * The same, but it is confirmed at once if it has not been since that time. Others can build on it.
 */
void *op_facts_find_since(struct op_facts *facts, struct op_fact_key key, uint64_t time);

/* False if it has been refuted. */
static inline bool op_facts_rely_on(struct op_facts *facts, struct op_fact *fact)
{
	fact->used_at = facts->sample_time;
	if (!fact->is_refuted && fact->confirmed_at < facts->sample_time &&
	    fact->listed_in != facts->walk) {
		fact->listed_in = facts->walk;
		op_vector_push(&facts->listed, fact);
	}
	return !fact->is_refuted;
}

/* False if one of those that the walk has relied on is refuted. It must then be done again. */
bool op_facts_confirm(struct op_facts *facts);

/* Whether something else may have been at its address when the sample was taken. */
static inline bool op_fact_is_late(const struct op_facts *facts, const struct op_fact *fact)
{
	return fact->seen_at > facts->sample_time;
}

/* Whether an address there has lately been used again. */
bool op_facts_are_in_flux(const struct op_facts *facts, enum op_fact_home home);

/* Whether both of those hold. It is then believed only on other evidence. */
bool op_fact_is_in_doubt(const struct op_facts *facts, const struct op_fact *fact);

/* Retires those that were last used before that time, and frees all that are retired. */
void op_facts_sweep(struct op_facts *facts, uint64_t time);

#endif
