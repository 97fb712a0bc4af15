#include "daemon/vm/facts.h"

#define FLUX_LASTS (10 * OP_SECOND)
#define LAST_SAMPLES_SPAN OP_SECOND

/* Witnesses that are this close are read together. */
enum { LARGEST_SPAN = 352, FACTS_AT_ONCE = 30 };

/* Starting an errand costs about as much as confirming this many facts. */
enum { FACTS_FOR_A_WALK = 8, MOST_RECENT = 1024 };

static void free_retired(struct op_facts *facts)
{
	size_t kept = 0;

	op_each (fact, &facts->recent) {
		if (!(*fact)->is_refuted)
			facts->recent.items[kept++] = *fact;
	}
	facts->recent.count = kept;
	op_each (retired, &facts->retired) {
		facts->size -= (*retired)->size;
		(*retired)->deinit(*retired);
		free(*retired);
	}
	facts->retired.count = 0;
	facts->listed.count = 0;
}

void op_facts_deinit(struct op_facts *facts)
{
	op_facts_sweep(facts, UINT64_MAX);
	op_table_deinit(&facts->by_key);
	op_vector_deinit(&facts->listed);
	op_vector_deinit(&facts->recent);
	op_vector_deinit(&facts->retired);
}

void op_facts_begin_walk(struct op_facts *facts, uint64_t sample_time)
{
	facts->sample_time = sample_time;
	facts->walk++;
	facts->listed.count = 0;
}

void *op_fact_create(struct op_facts *facts, size_t size, void (*deinit)(struct op_fact *fact))
{
	if (!op_vm_may_read(facts->memory) || !op_facts_have_room(facts))
		return NULL;

	struct op_fact *fact = op_alloc(1, size);

	fact->seen_at = fact->confirmed_at = facts->memory->opened_at;
	fact->used_at = facts->sample_time;
	fact->deinit = deinit;
	op_fact_grow(facts, fact, size);
	return fact;
}

void op_fact_grow(struct op_facts *facts, struct op_fact *fact, size_t size)
{
	fact->size += size;
	facts->size += size;
}

void op_fact_retire(struct op_facts *facts, struct op_fact *fact)
{
	fact->is_refuted = true;
	op_vector_push(&facts->retired, fact);
}

uint64_t op_fact_witness(struct op_facts *facts, struct op_fact *fact, uint64_t address,
			 size_t size)
{
	uint64_t value = op_vm_number(facts->memory, address, size);

	fact->witnesses[fact->witness_count++] = (struct op_witness){ address, value, size };
	return value;
}

void op_facts_add(struct op_facts *facts, struct op_fact_key key, struct op_fact *fact)
{
	struct op_known_fact *known = op_table_get(&facts->by_key, &key);

	if (known->fact)
		op_fact_retire(facts, known->fact);
	known->fact = fact;
}

void *op_facts_find(struct op_facts *facts, struct op_fact_key key)
{
	const struct op_known_fact *known = op_table_find(&facts->by_key, &key);

	return known && op_facts_rely_on(facts, known->fact) ? known->fact : NULL;
}

bool op_facts_are_in_flux(const struct op_facts *facts, enum op_fact_home home)
{
	uint64_t reused_at = facts->reused_at[home];

	return home != OP_IN_MOVING_HEAP && reused_at &&
	       facts->sample_time < reused_at + FLUX_LASTS;
}

bool op_fact_is_in_doubt(const struct op_facts *facts, const struct op_fact *fact)
{
	return op_fact_is_late(facts, fact) && op_facts_are_in_flux(facts, fact->home);
}

/* One read of the witnesses of several facts. offsets says where each witness is in bytes. */
struct reread {
	struct op_memory_span spans[FACTS_AT_ONCE * OP_MOST_WITNESSES];
	size_t span_count;
	size_t size;
	uint16_t offsets[FACTS_AT_ONCE][OP_MOST_WITNESSES];
	uint8_t bytes[FACTS_AT_ONCE * OP_MOST_WITNESSES * LARGEST_SPAN];
};

/* Adds the witness to the spans to be read, and returns the offset that its bytes will have. */
static uint16_t add_witness(struct reread *reread, const struct op_witness *witness)
{
	struct op_memory_span *last =
		reread->span_count ? &reread->spans[reread->span_count - 1] : NULL;

	if (!last || witness->address - last->address > LARGEST_SPAN - witness->size) {
		last = &reread->spans[reread->span_count++];
		*last = (struct op_memory_span){ .address = witness->address };
	}

	size_t start = reread->size - (size_t)last->size;

	last->size = OP_MAX(last->size, witness->address - last->address + witness->size);
	reread->size = start + (size_t)last->size;
	return (uint16_t)(start + (witness->address - last->address));
}

static void refute(struct op_facts *facts, struct op_fact *fact)
{
	fact->is_refuted = true;
	facts->reused_at[fact->home] = facts->memory->opened_at;
}

/*
 * If the process lives, an unreadable witness refutes the fact. A process that has ended cannot
 * confirm anything, so its facts are kept for its last samples, unless they were in flux.
 */
static void handle_unreadable(struct op_facts *facts, struct op_fact *fact)
{
	if (op_vm_answers(facts->memory))
		refute(facts, fact);
	else if (op_facts_are_in_flux(facts, fact->home) ||
		 facts->sample_time > facts->memory->answered_at + LAST_SAMPLES_SPAN)
		fact->is_refuted = true;
}

/* Returns how many facts it has checked. The read stops at the first unmapped address. */
static size_t confirm_some(struct op_facts *facts, struct op_fact **listed, size_t count)
{
	struct op_vm_memory *memory = facts->memory;
	struct reread reread;

	reread.span_count = reread.size = 0;
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < listed[i]->witness_count; k++)
			reread.offsets[i][k] = add_witness(&reread, &listed[i]->witnesses[k]);
	}

	size_t size = op_vm_gather(memory, reread.spans, reread.span_count, reread.bytes);

	for (size_t i = 0; i < count; i++) {
		listed[i]->confirmed_at = memory->opened_at;
		for (size_t k = 0; k < listed[i]->witness_count; k++) {
			const struct op_witness *witness = &listed[i]->witnesses[k];

			if (reread.offsets[i][k] + witness->size > size) {
				handle_unreadable(facts, listed[i]);
				return i + 1;
			}
			if (memcmp(&reread.bytes[reread.offsets[i][k]], &witness->value,
				   witness->size) != 0)
				refute(facts, listed[i]);
		}
	}
	return count;
}

static int compare_last_uses(const void *first, const void *second)
{
	return OP_COMPARE((*(struct op_fact *const *)second)->used_at,
			  (*(struct op_fact *const *)first)->used_at);
}

/*
 * The first errand of a batch also confirms the recent facts, so that most later walks need no
 * errand.
 */
static void list_recent(struct op_facts *facts)
{
	size_t wanted = OP_MIN(facts->cached_walks * FACTS_FOR_A_WALK, MOST_RECENT);

	if (facts->recent.count > wanted)
		op_vector_sort(&facts->recent, compare_last_uses);
	for (; facts->recent.count > wanted; facts->recent.count--)
		facts->recent.items[facts->recent.count - 1]->is_recent = false;
	op_each (fact, &facts->recent) {
		if ((*fact)->listed_in != facts->walk && !(*fact)->is_refuted)
			op_vector_push(&facts->listed, *fact);
	}
	facts->batch_began_at = facts->memory->opened_at;
	facts->cached_walks = 0;
}

bool op_facts_confirm(struct op_facts *facts)
{
	size_t needed = facts->listed.count;
	bool all_hold = true;

	if (facts->sample_time > facts->batch_began_at)
		list_recent(facts);
	for (size_t done = 0; done < facts->listed.count;)
		done += confirm_some(facts, facts->listed.items + done,
				     OP_MIN(facts->listed.count - done, FACTS_AT_ONCE));
	for (size_t i = 0; i < needed; i++) {
		struct op_fact *fact = facts->listed.items[i];

		all_hold &= !fact->is_refuted;
		if (!fact->is_recent && !fact->is_refuted)
			op_vector_push(&facts->recent, fact);
		fact->is_recent = true;
	}
	facts->listed.count = 0;
	return all_hold;
}

void *op_facts_find_since(struct op_facts *facts, struct op_fact_key key, uint64_t time)
{
	struct op_known_fact *known = op_table_find(&facts->by_key, &key);

	if (!known || known->fact->is_refuted)
		return NULL;
	known->fact->used_at = facts->sample_time;
	if (known->fact->confirmed_at < time) {
		if (!op_vm_may_read(facts->memory))
			return NULL;
		confirm_some(facts, &known->fact, 1);
	}
	return known->fact->is_refuted ? NULL : known->fact;
}

void op_facts_sweep(struct op_facts *facts, uint64_t time)
{
	for (size_t i = facts->by_key.count; time && i-- > 0;) {
		struct op_known_fact *known = &facts->by_key.items[i];

		if (known->fact->used_at >= time && !known->fact->is_refuted &&
		    !known->fact->is_provisional)
			continue;
		op_fact_retire(facts, known->fact);
		op_table_remove(&facts->by_key, known);
	}
	free_retired(facts);
}
