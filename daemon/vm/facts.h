/*
 * A fact is a cached description of something in a VM's memory, such as a method or a piece of
 * code. The VM may free that and reuse its address. So each fact has witnesses: values in the VM's
 * memory that would change if it did. A fact is confirmed by reading its witnesses again, and
 * refuted if one differs.
 *
 * A fact that was first seen before a sample and is confirmed after it was true at the sample. A
 * walk lists the facts that it relied on, and one system call then confirms them all.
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

/* The kind of VM memory that a fact describes. */
enum op_fact_home {
	OP_IN_CODE,
	OP_IN_METADATA,
	OP_IN_MOVING_HEAP, /* objects here may move at any time, and are checked in other ways */
	OP_FACT_HOMES,
};

/* Embed this as the first member of the struct that holds the description. */
struct op_fact {
	uint64_t confirmed_at;
	uint64_t used_at; /* the time of a sample */
	uint64_t seen_at;
	uint32_t listed_in; /* the number of a walk */
	bool is_refuted;
	bool is_provisional; /* a part of it could not be read, so the next sweep forgets it */
	bool is_recent; /* it is in op_facts.recent */
	uint8_t home;
	uint8_t witness_count;
	size_t size; /* in bytes, with all that it owns */
	void (*deinit)(struct op_fact *fact);
	struct op_witness witnesses[OP_MOST_WITNESSES];
};

/* A kind that the VM's walker defines, and one or two addresses. */
struct op_fact_key {
	uint64_t kind;
	uint64_t address;
	uint64_t other_address;
};

struct op_known_fact {
	struct op_fact_key key;
	struct op_fact *fact;
};

/* Set memory, and leave the rest zero. */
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
	 * The facts used lately. They are confirmed at the start of each batch, which is the
	 * samples that were waiting at one moment, since they are likely to be needed again.
	 */
	OP_VECTOR(struct op_fact *) recent;
	uint64_t batch_began_at;
	size_t cached_walks; /* how many walks in this batch have needed no new fact */

	/* Facts to be freed at the next sweep. A sample's names may still point into them. */
	OP_VECTOR(struct op_fact *) retired;
};

void op_facts_deinit(struct op_facts *facts);

void op_facts_begin_walk(struct op_facts *facts, uint64_t sample_time);

static inline bool op_facts_have_room(const struct op_facts *facts)
{
	return facts->size < 64 * OP_MIB;
}

/*
 * Allocates a fact in a struct of this size. The caller must then add or retire it. Returns NULL if
 * the VM's memory may not be read now.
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
 * Like op_facts_find, but confirms the fact now unless that has been done since this time. Use it
 * for a fact that new facts are derived from.
 */
void *op_facts_find_since(struct op_facts *facts, struct op_fact_key key, uint64_t time);

/* Lists the fact for op_facts_confirm. Returns false if it has already been refuted. */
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

/* Confirms the facts that the walk relied on. If this returns false, the walk must be repeated. */
bool op_facts_confirm(struct op_facts *facts);

/* Whether something else may have been at its address when the sample was taken. */
static inline bool op_fact_is_late(const struct op_facts *facts, const struct op_fact *fact)
{
	return fact->seen_at > facts->sample_time;
}

/* Whether the VM has recently reused an address in this kind of memory. */
bool op_facts_are_in_flux(const struct op_facts *facts, enum op_fact_home home);

/* Whether the fact is late and its memory is in flux. It then needs other evidence. */
bool op_fact_is_in_doubt(const struct op_facts *facts, const struct op_fact *fact);

/* Retires those that were last used before that time, and frees all that are retired. */
void op_facts_sweep(struct op_facts *facts, uint64_t time);

#endif
