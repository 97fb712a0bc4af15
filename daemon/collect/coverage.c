#include "daemon/collect/coverage.h"

#include "daemon/common/clock.h"
#include "libutil/statistics.h"
#include "libutil/units.h"

#define ENOUGH_PERCENT 90

/* In a shorter run, the exec and the unfinished last period alone would look like a loss. */
enum { FEWEST_PERIODS = 30 };
#define SHORTEST_RUN (30 * OP_MILLISECOND)

static uint64_t period_ns(const struct op_event *event)
{
	return event->frequency ? OP_SECOND / event->frequency : event->period;
}

/* A task loses its unfinished period when it ends, once for each CPU that it ran on. */
static bool may_be_in_short_tasks(const struct op_coverage *coverage, const struct op_plan *plan,
				  const struct op_totals *totals, uint64_t missing_ns)
{
	double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
	double most_missed = (double)totals->new_tasks * cpus * (double)period_ns(coverage->event);

	return op_plan_follows_tasks(plan) && most_missed >= (double)missing_ns / 2;
}

static const char *find_cause(const struct op_coverage *coverage, const struct op_plan *plan,
			      const struct op_totals *totals, uint64_t wanted_ns)
{
	const struct op_ledger *ledger = &totals->ledger;
	uint64_t missing_ns = wanted_ns - coverage->sampled_ns;
	uint64_t unseen_ns = plan->kernel_refused ? coverage->used.system_ns : 0;

	if (coverage->changes_identity && !plan->samples_whole_cpus)
		return "the kernel stops profiling a program that is setuid or setgid. Run "
		       "\"sudo operf --system-wide\" around it";
	if (op_percent(op_ledger_missing(ledger), ledger->counts[OP_STORED]) > 5 ||
	    op_percent(ledger->counts[OP_THROTTLED_NS], wanted_ns) > 5)
		return "samples were lost or held back. Lower --frequency";
	if (op_percent(coverage->sampled_ns + unseen_ns, wanted_ns) >= ENOUGH_PERCENT)
		return "the rest was spent in the kernel. Run as root, or run: sudo sysctl "
		       "kernel.perf_event_paranoid=1";
	if (coverage->has_captured && missing_ns <= coverage->used.system_ns)
		return "the rest may be in BPF code, where the kernel takes no samples while deep "
		       "stacks or scripts are read. Give --stack-size=32K --runtimes=none";
	if (!may_be_in_short_tasks(coverage, plan, totals, missing_ns - unseen_ns))
		return "the machine did not deliver interrupts as often as was asked, as happens "
		       "at high rates and in virtual machines. Lower --frequency, or raise the "
		       "count";
	if (plan->kernel_refused)
		return "the kernel is left out, and short-lived processes are missed. Run as root, "
		       "with --system-wide before the command";
	return "each new process starts on a fresh period, so short-lived ones are missed. Put "
	       "--system-wide before the command, as root";
}

static const char *target_name(const struct op_plan *plan)
{
	if (plan->target.kind == OP_TARGET_SYSTEM)
		return plan->cgroup_fd >= 0 ? "cgroup" : "machine";
	return plan->target.kind == OP_TARGET_COMMAND ? "command" : "process";
}

bool op_check_coverage(const struct op_coverage *coverage, const struct op_plan *plan,
		       const struct op_totals *totals, struct op_notices *notices)
{
	const struct op_event *event = coverage->event;

	/* Time that the user chose to leave out is not missing. */
	uint64_t wanted_ns = (event->user ? coverage->used.user_ns : 0) +
			     (event->kernel || plan->kernel_refused ? coverage->used.system_ns : 0);

	if (op_percent(coverage->sampled_ns + coverage->uncertainty_ns, wanted_ns) >=
		    ENOUGH_PERCENT ||
	    wanted_ns < SHORTEST_RUN || wanted_ns / FEWEST_PERIODS < period_ns(event))
		return false;
	op_notify(notices, OP_WARNING, "the samples cover only %d%% of the %s's %s of CPU time: %s",
		  (int)op_percent(coverage->sampled_ns, wanted_ns), target_name(plan),
		  op_show_time(wanted_ns).text, find_cause(coverage, plan, totals, wanted_ns));
	return true;
}

static bool read_cpu_time_of_processes(const struct op_target *target, struct op_cpu_time *total)
{
	if (!op_cpu_time_of_process(target->pid, total))
		return false;
	for (size_t i = 0; target->other_pids && i < target->other_pids->count; i++) {
		struct op_cpu_time time;

		if (!op_cpu_time_of_process(target->other_pids->items[i], &time))
			return false;
		total->user_ns += time.user_ns;
		total->system_ns += time.system_ns;
	}
	return true;
}

static bool read_cpu_time(const struct op_plan *plan, struct op_cpu_time *time)
{
	if (plan->target.kind == OP_TARGET_PROCESS)
		return read_cpu_time_of_processes(&plan->target, time);
	if (plan->cgroup_fd >= 0)
		return op_cpu_time_of_cgroup(plan->cgroup_fd, time);
	return plan->target.kind == OP_TARGET_SYSTEM && op_cpu_time_of_system(time);
}

/*
 * A hardware event that falls behind is throttled, and the kernel says so. Wall time is
 * counted exactly, and shows what was not sampled under an unknown stack.
 */
static const struct op_event *find_clock_event(const struct op_plan *plan)
{
	op_each (event, &plan->events) {
		if (op_event_is_clock(event) && !plan->is_wall_time)
			return event;
	}
	return NULL;
}

static uint64_t growth(uint64_t before, uint64_t after)
{
	return after - OP_MIN(before, after);
}

void op_coverage_meter_read(struct op_coverage_meter *meter, const struct op_plan *plan,
			    const struct op_totals *totals, bool is_sampling)
{
	struct op_coverage *coverage = &meter->coverage;
	const struct op_event *event = find_clock_event(plan);
	struct op_cpu_time now;

	meter->read_at = op_record_clock();
	if (!event || !read_cpu_time(plan, &now)) {
		meter->is_running &= is_sampling;
		return;
	}
	if (meter->is_running) {
		coverage->event = event;
		coverage->sampled_ns = totals->busy_weights[event - plan->events.items];
		coverage->used.user_ns += growth(meter->last_reading.user_ns, now.user_ns);
		coverage->used.system_ns += growth(meter->last_reading.system_ns, now.system_ns);
	}
	meter->last_reading = now;
	meter->is_running = is_sampling;
}

bool op_coverage_meter_is_due(const struct op_coverage_meter *meter, const struct op_plan *plan,
			      uint64_t now)
{
	/* A process's CPU time cannot be read once it has ended, so it is read often. */
	uint64_t interval = plan->target.kind == OP_TARGET_PROCESS ? OP_SECOND / 4 : OP_MINUTE;

	return meter->is_running && now >= meter->read_at + interval;
}

/* The kernel's CPU time is itself sampled, by ticks. This allows four standard deviations. */
static uint64_t uncertainty_ns(const struct op_coverage *coverage)
{
	uint64_t tick_ns = OP_MAX(op_cpu_time_tick_ns(), period_ns(coverage->event));
	uint64_t ticks = (coverage->used.user_ns + coverage->used.system_ns) / tick_ns;

	return 4 * OP_MAX(op_count_deviation(ticks), UINT64_C(1)) * tick_ns;
}

void op_coverage_meter_check(struct op_coverage_meter *meter, const struct op_plan *plan,
			     const struct op_totals *totals, struct op_notices *notices)
{
	if (!meter->coverage.event || meter->has_warned)
		return;
	meter->coverage.uncertainty_ns = uncertainty_ns(&meter->coverage);
	meter->has_warned = op_check_coverage(&meter->coverage, plan, totals, notices);
}
