/*
 * Compares the samples with the CPU time that the target used, and explains a shortfall. This finds
 * the losses that the kernel does not report.
 */
#ifndef DAEMON_COLLECT_COVERAGE_H
#define DAEMON_COLLECT_COVERAGE_H

#include "daemon/aggregate/aggregator.h"
#include "daemon/host/live/cpu_time.h"
#include "daemon/source/perf/plan.h"

struct op_coverage {
	const struct op_event *event; /* the one that measures time */
	uint64_t sampled_ns;
	struct op_cpu_time used;
	uint64_t uncertainty_ns; /* of the time used */
	bool changes_identity; /* the command is setuid or setgid */
	bool has_captured; /* see struct op_live_source */
};

/* Gives a warning if the samples fall short, and returns whether they do. */
bool op_check_coverage(const struct op_coverage *coverage, const struct op_plan *plan,
		       const struct op_totals *totals, struct op_notices *notices);

/* Follows the CPU time of a system, a cgroup or a process while it is sampled. Start with zeros. */
struct op_coverage_meter {
	struct op_coverage coverage;
	struct op_cpu_time last_reading;
	bool is_running;
	bool has_warned;
	uint64_t read_at;
};

/* Call when sampling starts and stops, and in between when it is due. The rings must be drained. */
void op_coverage_meter_read(struct op_coverage_meter *meter, const struct op_plan *plan,
			    const struct op_totals *totals, bool is_sampling);
bool op_coverage_meter_is_due(const struct op_coverage_meter *meter, const struct op_plan *plan,
			      uint64_t now);

/* Warns at most once. */
void op_coverage_meter_check(struct op_coverage_meter *meter, const struct op_plan *plan,
			     const struct op_totals *totals, struct op_notices *notices);

#endif
