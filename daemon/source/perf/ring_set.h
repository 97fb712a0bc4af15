/*
 * Two rings for each CPU: one for samples and one for task records. A flood of samples then never
 * costs a mapping, the kernel's loss counts say which kind was lost, and a new program wakes the
 * collector while its file can still be opened, yet samples alone seldom do.
 */
#ifndef DAEMON_SOURCE_PERF_RING_SET_H
#define DAEMON_SOURCE_PERF_RING_SET_H

#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/ring_merge.h"
#include "libop/event/cpu.h"
#include "libutil/units.h"

struct op_ring_set {
	struct op_feeds feeds;
	size_t sizes[OP_RING_ROLES];
	size_t stack_size; /* in each sample */
};

/* Of all CPUs together. */
#define OP_MOST_RING_MEMORY (256 * OP_MIB)

/* Chooses the sizes for so many CPUs, and makes no rings. */
struct op_ring_set op_ring_set_for(const struct op_plan *plan, size_t cpu_count);
uint64_t op_ring_set_memory(const struct op_ring_set *set, size_t cpu_count);
size_t op_ring_set_largest_record(const struct op_ring_set *set, enum op_ring_role role);
uint32_t op_ring_set_wakeup_bytes(const struct op_ring_set *set, enum op_ring_role role);

/* If the locked-memory limits are in the way, shrinks all rings alike and says so. */
int op_ring_set_init(struct op_ring_set *set, const struct op_plan *plan,
		     const struct op_cpu_list *cpus, struct op_notices *notices,
		     struct op_error *err);
void op_ring_set_deinit(struct op_ring_set *set);

/* For a CPU that has come online. Fails with -1 and errno. */
int op_ring_set_add(struct op_ring_set *set, int cpu);

/* How long a busy CPU takes to fill its sample ring, in nanoseconds. */
uint64_t op_ring_set_fill_time(const struct op_ring_set *set, const struct op_plan *plan);

/* The descriptor to direct events to, or -1. */
int op_ring_set_fd(const struct op_ring_set *set, int cpu, enum op_ring_role role);

/* How many samples the events take on one busy CPU in a second. Never 0. */
uint64_t op_expected_rate(const struct op_plan *plan);

#endif
