/* A window: the samples of one span of time, added up. All zeros is an empty one. */
#ifndef LIBOP_SESSION_FORMAT_WINDOW_H
#define LIBOP_SESSION_FORMAT_WINDOW_H

#include "libop/event/event.h"
#include "libop/image/image.h"
#include "libop/session/format/attributes.h"
#include "libutil/string_pool.h"

/* The numbers of the enums in this file are stored in sessions. */

/* What became of the samples: RECEIVED = STORED + FILTERED + DROPPED + UNWRITTEN. */
enum op_ledger_item {
	OP_RECEIVED,
	OP_STORED,
	OP_FILTERED, /* left out on request, or delivered twice */
	OP_DROPPED, /* the window was full, because writing had fallen behind */
	OP_UNWRITTEN, /* writing failed */
	OP_LOST, /* never received: a ring was full, or the PMU's driver discarded them */
	OP_LOST_TASK_RECORDS, /* records of forks, execs, mappings and exits that were lost */
	OP_THROTTLED_NS, /* how long the kernel throttled, summed over events and CPUs */
	OP_IDLE_THROTTLED_NS, /* the same on idle CPUs, where it happens at any rate */
	OP_LEDGER_ITEMS,
};

struct op_ledger {
	uint64_t counts[OP_LEDGER_ITEMS];
};

void op_ledger_add(struct op_ledger *total, const struct op_ledger *part);
bool op_ledger_is_empty(const struct op_ledger *ledger);

/* How many samples the kernel took that the session should hold, but does not. */
uint64_t op_ledger_missing(const struct op_ledger *ledger);

/* How long an event was enabled, and for how much of that time it had a hardware counter. */
struct op_event_time {
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* The two times are not read atomically, so they differ a little even without multiplexing. */
static inline bool op_was_multiplexed(struct op_event_time time)
{
	return time.running_ns < time.enabled_ns - time.enabled_ns / 100;
}

enum op_context_flag {
	OP_CONTEXT_HAS_THREAD = 1, /* tgid and tid */
	OP_CONTEXT_HAS_CPU = 2,
	OP_CONTEXT_IDLE_TASK = 4,
	OP_CONTEXT_ARCS = 8, /* its entries are not samples, but OProfile's counts of calls */
	OP_CONTEXT_KNOWS_THREAD = 16, /* tgid and tid are set, but are not to be shown as columns */
};

/* The task that was sampled. tgid, tid and cpu are 0 unless the flags say that they are set. */
struct op_context {
	uint32_t application; /* these three are string ids */
	uint32_t comm;
	uint32_t cgroup;
	uint32_t flags;
	int32_t tgid;
	int32_t tid;
	int32_t cpu;
	uint32_t attributes; /* the id of an attribute set: its state and its process */
};

/*
 * Stacks form a tree of nodes. A node is one calling frame and the id of its caller's node, so its
 * id stands for the whole stack above it. The ids below OP_FIRST_NODE are the roots. A root is not
 * a frame: it says why unwinding ended.
 */
enum op_stack_root {
	OP_NO_STACK = 0,
	OP_ROOT_WHOLE = 1,
	OP_ROOT_NO_USER_CONTEXT = 2, /* only kernel frames, as during exec or exit */
	OP_ROOT_TOO_DEEP = 3,
	OP_ROOT_CALLER_NOT_FOUND = 4, /* the CFI or the frame pointer led to no known code */
	OP_ROOT_SKIPPED = 5, /* under overload, or because an unwind table came too late */
	OP_ROOT_NOT_SAMPLED = 6, /* wall time for which no stack was taken */
	OP_OFFSET_IS_LEAF = 15, /* only on disk: the entry's offset is the id of a leaf */
	OP_FIRST_NODE = 16,
};

/* The name of a frame that stands for one or more which the walk could not see. */
#define OP_MISSING_FRAMES_NAME "[missing frames]"

/* One calling frame. In an OP_IMAGE_SCRIPT image, every offset is the id of an attribute set. */
struct op_node {
	uint64_t offset;
	uint32_t caller;
	uint32_t image : 31;
	uint32_t is_return_address : 1;
};

/* Samples with equal keys become one entry. caller is a node's id, or a root. */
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

/*
 * A leaf is the part of an entry's key that a stack table stores once if the entry recurs. Later
 * windows give just the leaf's id. Readers expand leaves, so they exist only on disk.
 */
struct op_leaf {
	uint64_t offset;
	uint32_t caller;
	uint32_t context;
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

enum op_link_kind {
	/* From a branch instruction to its target. The weight counts mispredictions. */
	OP_LINK_BRANCH = 1,

	/* From a branch's target to the next branch taken, so all code between them ran. */
	OP_LINK_FALL_THROUGH = 2,

	/* From a thread to one that it woke. The weight is the time waited, in nanoseconds. */
	OP_LINK_WAKEUP = 3,
};

struct op_link_key {
	uint64_t kind; /* an op_link_kind, perhaps one that this version does not know */
	struct op_entry_key from;
	struct op_entry_key to;
};

/* Counts something that joins two places in the code. Links are not samples, nor in the ledger. */
struct op_link {
	struct op_link_key key;
	uint64_t count;
	uint64_t weight;
};

struct op_links {
	OP_VECTOR_FIELDS(struct op_link);
};

/*
 * Nodes are hashed by their whole path, not by their caller's id. So all of a stack's hashes are
 * known before the first lookup, and their slots can be prefetched together.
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

enum { OP_LONGEST_MARK = 200 };

/* The ids in a window are its own. They are indexes into these tables. */
struct op_window {
	uint64_t start_ns; /* since the epoch */
	uint64_t end_ns;
	uint64_t monotonic_start; /* the start on CLOCK_MONOTONIC, which JIT compilers use */
	char mark[OP_LONGEST_MARK + 1]; /* the latest that the user has set, or "" */
	struct op_ledger ledger;
	struct op_event_time event_times[OP_MAX_EVENTS]; /* zero for software events */
	struct op_string_pool strings;
	OP_VECTOR(struct op_image) images; /* their strings belong to the pool */
	struct op_attribute_pool attribute_sets;
	OP_TABLE(struct op_context_item) contexts;
	OP_TABLE(struct op_node_item) nodes;
	OP_TABLE(struct op_entry) entries;
	OP_TABLE(struct op_link) links;
};

void op_window_deinit(struct op_window *window);

/* Empties the window, keeping the memory of its large tables. */
void op_window_clear(struct op_window *window);

void op_window_set_mark(struct op_window *window, const char *mark);

/* Scales up the weights of multiplexed events, to estimate those of the whole window. */
void op_window_scale_weights(struct op_window *window);

/* Copies the image's strings. Equal images become one when the window is written. */
uint32_t op_window_add_image(struct op_window *window, const struct op_image *image);

/*
 * Adds a stack below a root, and returns its id. The outermost frame comes first. The function
 * fills in the frames' callers, and needs scratch space for count numbers in hashes.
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

/* The same, but leaves the ledger alone if the context has the flag OP_CONTEXT_ARCS. */
void op_window_add_entry(struct op_window *window, const struct op_entry_key *key, uint64_t count,
			 uint64_t weight);

void op_window_add_link(struct op_window *window, const struct op_link_key *key, uint64_t count,
			uint64_t weight);

#endif
