/* The open events of a plan, on every CPU and thread that it covers. */
#ifndef DAEMON_PERF_SAMPLER_H
#define DAEMON_PERF_SAMPLER_H

#include "daemon/perf/ring_set.h"
#include "libop/session/window.h"

struct op_open_event {
	int fd;
	int cpu;
	enum op_ring_role role;
	uint32_t event;
	bool for_kernel_functions; /* among the task records */
	uint64_t last_enabled_ns;
};

struct op_sampler {
	const struct op_plan *plan;
	struct op_ring_set rings;
	struct op_record_layout layout;
	OP_VECTOR(struct op_open_event) events;
	bool enabled[OP_RING_ROLES];

	/* Threads began during the attach, so some may have inherited events and got their own. */
	bool may_duplicate;
};

/* For a command, task records begin at its exec, and samples too if sample_at_exec. */
int op_sampler_init(struct op_sampler *sampler, const struct op_plan *plan, bool sample_at_exec,
		    struct op_notices *notices, struct op_error *err);
void op_sampler_deinit(struct op_sampler *sampler);

void op_sampler_enable(struct op_sampler *sampler, enum op_ring_role role, bool enable);

/* Reopens the events of CPUs that have come online. True if there were any. */
bool op_sampler_follow_hotplug(struct op_sampler *sampler, struct op_notices *notices);

struct op_counter {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint64_t lost; /* 0 without OP_FEATURE_LOST_COUNTS */
};

enum { OP_ALL_EVENTS = -1 };

/* Summed over CPUs and threads. */
struct op_counter op_sampler_read(const struct op_sampler *sampler, enum op_ring_role role,
				  int event);

/* Since it was opened. Zero for an event that needs no counter. */
struct op_event_time op_sampler_event_time(const struct op_sampler *sampler, size_t index);

#endif
