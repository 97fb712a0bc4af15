/* A window: the samples of one span of time, added up. All zeros is an empty one. */
#ifndef LIBOP_SESSION_FORMAT_WINDOW_H
#define LIBOP_SESSION_FORMAT_WINDOW_H

#include "libop/event/event.h"
#include "libop/image/image.h"
#include "libutil/string_pool.h"

/* The numbers of the enums in this file are stored in sessions. */

/* What became of the samples: RECEIVED = STORED + FILTERED + DROPPED + UNWRITTEN. */
enum op_ledger_item {
	OP_RECEIVED,
	OP_STORED,
	OP_FILTERED, /* left out on request, or delivered twice */
	OP_DROPPED, /* the disk was too slow */
	OP_UNWRITTEN, /* writing failed */
	OP_LOST, /* never received: a ring was full, or the PMU's driver discarded them */
	OP_LOST_TASK_RECORDS, /* forks, execs, mappings and exits, likewise */
	OP_THROTTLED_NS, /* the kernel held sampling back, summed over events and CPUs */
	OP_IDLE_THROTTLED_NS, /* the same on an idle CPU, which no rate avoids */
	OP_LEDGER_ITEMS,
};

struct op_ledger {
	uint64_t counts[OP_LEDGER_ITEMS];
};

void op_ledger_add(struct op_ledger *total, const struct op_ledger *part);
bool op_ledger_is_empty(const struct op_ledger *ledger);

/* Samples that the kernel took and the session does not hold, though they were wanted. */
uint64_t op_ledger_missing(const struct op_ledger *ledger);

/* For how long an event was wanted, and for how much of that it had a hardware counter. */
struct op_event_time {
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* The two times are not read at one instant, so they differ a little even without sharing. */
static inline bool op_was_multiplexed(struct op_event_time time)
{
	return time.running_ns < time.enabled_ns - time.enabled_ns / 100;
}

enum op_context_flag {
	OP_CONTEXT_HAS_THREAD = 1, /* tgid and tid */
	OP_CONTEXT_HAS_CPU = 2,
	OP_CONTEXT_IDLE_TASK = 4,
	OP_CONTEXT_ARCS = 8, /* its entries count calls from their one caller, and are no samples */
};

/* Who was running. Fields that the flags do not name are 0. */
struct op_context {
	uint32_t application; /* these three are string ids */
	uint32_t comm;
	uint32_t cgroup;
	uint32_t flags;
	int32_t tgid;
	int32_t tid;
	int32_t cpu;
	uint32_t padding;
};

/*
 * Stacks form a tree: a stack is a frame and the id of its caller's stack. Ids below
 * OP_FIRST_NODE are the roots, and say why the walk ended there.
 */
enum op_stack_root {
	OP_NO_STACK = 0,
	OP_ROOT_WHOLE = 1,
	OP_ROOT_NO_USER_CONTEXT = 2, /* the kernel's frames only, in exec or exit */
	OP_ROOT_TOO_DEEP = 3,
	OP_ROOT_NO_WAY_ON = 4,
	OP_ROOT_SKIPPED = 5, /* not walked, under overload */
	OP_FIRST_NODE = 16,
};

struct op_node {
	uint64_t offset;
	uint32_t caller;
	uint32_t image : 31;
	uint32_t is_return_address : 1;
};

struct op_entry_key {
	uint64_t offset; /* of the sampled instruction */
	uint32_t image;
	uint32_t caller;
	uint32_t context;
	uint32_t event : 8;

	/*
	 * For code whose address may be reused within the window: the millisecond of the window in
	 * which it was sampled, from 1. Otherwise 0.
	 */
	uint32_t moment : 24;
};

enum { OP_LAST_MOMENT = (1 << 24) - 1 };

struct op_entry {
	struct op_entry_key key;
	uint64_t count;
	uint64_t weight; /* the sum of the samples' periods */
};

struct op_entries {
	OP_VECTOR_FIELDS(struct op_entry);
};

/*
 * Nodes are hashed by their whole path, not by their caller's id. So all of a stack's hashes are
 * known before the first lookup, and the memory that they need can be fetched at once.
 */
static inline uint32_t op_node_hash(uint32_t caller_hash, const struct op_node *node)
{
	uint64_t words[] = { node->offset, (uint64_t)caller_hash << 32 | node->image };

	return op_hash_key(words, sizeof(words));
}

struct op_context_item {
	struct op_context key;
};

struct op_node_item {
	struct op_node key;
};

/* Ids in a window are its own: indexes into these tables. */
struct op_window {
	uint64_t start_ns; /* since the epoch */
	uint64_t end_ns;
	uint64_t monotonic_start; /* the start again, on the clock that JIT compilers use */
	struct op_ledger ledger;
	struct op_event_time event_times[OP_MAX_EVENTS]; /* zero if it needs no counter */
	struct op_string_pool strings;
	OP_VECTOR(struct op_image) images; /* their strings belong to the pool */
	OP_TABLE(struct op_context_item) contexts;
	OP_TABLE(struct op_node_item) nodes;
	OP_TABLE(struct op_entry) entries;
};

void op_window_deinit(struct op_window *window);

/* Empties the window, keeping the memory of its large tables. */
void op_window_clear(struct op_window *window);

/* Makes the weights of multiplexed events stand for the whole window. */
void op_window_scale_weights(struct op_window *window);

/* Copies the image's strings. Equal images become one when the window is written. */
uint32_t op_window_add_image(struct op_window *window, const struct op_image *image);

/*
 * Adds frames, the outermost first, below a root, and gives the id of the stack. Their callers are
 * filled in. hashes is room for as many numbers.
 */
uint32_t op_window_add_stack(struct op_window *window, enum op_stack_root root,
			     struct op_node *frames, size_t count, uint32_t *hashes);

static inline void op_window_add_samples(struct op_window *window, const struct op_entry_key *key,
					 uint64_t count, uint64_t weight)
{
	struct op_entry *entry = op_table_get(&window->entries, key);

	entry->count += count;
	entry->weight += weight;
	window->ledger.counts[OP_RECEIVED] += count;
	window->ledger.counts[OP_STORED] += count;
}

/* The same, but leaves the ledger alone if the context is one of arcs. */
void op_window_add_entry(struct op_window *window, const struct op_entry_key *key, uint64_t count,
			 uint64_t weight);

#endif
