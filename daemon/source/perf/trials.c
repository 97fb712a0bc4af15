#include "daemon/source/perf/trials.h"

#include <inttypes.h>
#include <sched.h>

#include "daemon/host/live/proc.h"
#include "daemon/source/perf/build_id_leak.h"
#include "daemon/source/perf/refusal.h"
#include "daemon/source/perf/shortfall.h"
#include "libop/event/cpu.h"
#include "libop/event/spec.h"
#include "libop/event/trial.h"
#include "libutil/log.h"
#include "libutil/units.h"

/* The kernel's timers for the clock events fire no faster than this. */
#define FASTEST_TIMER_HZ 100000

/* Above this rate, events on whole CPUs would cost the other programs there too much. */
#define FASTEST_FOR_WHOLE_CPUS_HZ 5000

/* On more CPUs than this, their copies of stacks could crowd the target's out of the collector. */
#define MOST_WHOLE_CPUS_WITH_STACKS 32

static const struct {
	enum op_feature feature;
	const char *name;
} known_features[] = {
	{ OP_FEATURE_BUILD_IDS, "build-ids" },
	{ OP_FEATURE_CGROUP_IDS, "cgroup-ids" },
	{ OP_FEATURE_LOST_COUNTS, "lost-counts" },
	{ OP_FEATURE_KERNEL_FUNCTIONS, "kernel-functions" },
};

struct prober {
	struct op_plan *plan;
	struct op_notices *notices;
	pid_t tid;
	int cpu;
	bool wants_branches;
};

/* Returns 0, or the errno. */
static int try_attr(struct perf_event_attr attr, pid_t tid, int cpu, int cgroup_fd)
{
	auto_close int fd = op_open_event(&attr, tid, cpu, cgroup_fd);

	return fd < 0 ? errno : 0;
}

static int try_encodings(const void *context, struct op_event *event)
{
	const struct prober *prober = context;

	op_each (encoding, &event->setup.encodings) {
		int cpu = encoding->cpus.count ? encoding->cpus.items[0] : prober->cpu;
		int code = try_attr(op_plan_sample_attr(prober->plan, event, encoding), prober->tid,
				    cpu, prober->plan->cgroup_fd);

		if (code)
			return code;
	}
	return 0;
}

static int try_event(const struct prober *prober, struct op_event *event)
{
	return op_try_guest_filters(event, try_encodings, prober);
}

static void probe_features(const struct prober *prober)
{
	unsigned found = 0;

	for (size_t i = 0; i < OP_COUNT_OF(known_features); i++) {
		struct op_plan trial = { .features = known_features[i].feature };
		bool is_global = trial.features == OP_FEATURE_KERNEL_FUNCTIONS;
		struct perf_event_attr attr = is_global ? op_plan_kernel_function_attr(&trial) :
							  op_plan_task_attr(&trial);

		if (attr.cgroup)
			attr.sample_type |= PERF_SAMPLE_CGROUP;
		if (!op_is_disabled(known_features[i].name) &&
		    (!attr.build_id || op_build_ids_are_harmless()) &&
		    try_attr(attr, is_global ? -1 : 0, prober->cpu, -1) == 0)
			found |= trial.features;
		op_debug("%s: %s", known_features[i].name, found & trial.features ? "yes" : "no");
	}
	prober->plan->features = found;
}

static void limit_rate(struct op_event *event, struct op_notices *notices)
{
	uint64_t limit = op_sample_rate_limit();
	uint64_t wanted = event->frequency;
	bool is_clock = op_event_is_clock(event);

	if (is_clock && event->period)
		wanted = OP_SECOND / event->period;
	limit = is_clock ? OP_MIN(limit, FASTEST_TIMER_HZ) : limit;
	if (wanted > limit) {
		op_notify(notices, OP_NOTE,
			  "%" PRIu64 " Hz is more than the kernel allows "
			  "(kernel.perf_event_max_sample_rate); sampling %s at %" PRIu64 " Hz",
			  wanted, event->name, limit);
		event->frequency = limit;
	}
	/* A clock's period follows from the frequency, so the kernel need not adjust it. */
	if (is_clock && event->frequency) {
		event->period = OP_SECOND / event->frequency;
		event->frequency = 0;
	}
}

static void fall_back_to_clock(const struct prober *prober, struct op_event *event)
{
	op_event_replace_with_clock(event, op_cpu_identify("").khz);
	limit_rate(event, prober->notices);
}

/* Where the PMU cannot leave out kernel or user code, the collector filters its samples. */
static int try_level_filters(const struct prober *prober, struct op_event *event)
{
	int code = try_event(prober, event);

	if (!code || event->kernel == event->user || op_event_needs_no_pmu(event))
		return code;
	event->setup.counts_both_levels = true;
	if (try_event(prober, event) == 0)
		return 0;
	event->setup.counts_both_levels = false;
	return code;
}

/* Precision is given up last, since AMD's IBS refuses exclude_kernel and exclude_user. */
static int try_precisions(const struct prober *prober, struct op_event *event)
{
	struct op_event_setup *setup = &event->setup;
	unsigned wanted = setup->precise;
	int code = try_level_filters(prober, event);

	while (code && setup->precise) {
		setup->precise--;
		code = try_level_filters(prober, event);
	}
	if (code)
		setup->precise = wanted;
	return code;
}

/*
 * If sampling the kernel is denied, tries user code alone. That is pointless for a tracepoint,
 * which fires only in the kernel.
 */
static int try_with_less(const void *context, struct op_event *event)
{
	int code = try_precisions(context, event);

	if ((code == EACCES || code == EPERM) && event->kernel && event->user &&
	    !op_event_is_traced(event)) {
		event->kernel = false;
		code = try_precisions(context, event);
	}
	return code;
}

static void tell_what_is_sampled(const struct op_event *event, unsigned wanted_precision,
				 struct op_notices *notices)
{
	const struct op_event_setup *setup = &event->setup;
	auto_free char *summary = op_event_summary(event);
	auto_free char *cores = op_encodings_describe_cores(&setup->encodings);

	if (event->replaced_name)
		op_notify(notices, OP_NOTE,
			  "this machine has no counter to sample %s with; using %s instead",
			  event->replaced_name, summary);
	else if (setup->precise < wanted_precision && wanted_precision != OP_MOST_PRECISE)
		op_notify(notices, OP_WARNING,
			  "the PMU gives %s a precision of %u, not %u: samples may land some "
			  "instructions after their cause",
			  event->name, setup->precise, wanted_precision);
	if (setup->counts_both_levels)
		op_notify(
			notices, OP_NOTE,
			"the PMU cannot tell kernel from user code; %s samples of %s are filtered "
			"out afterwards",
			event->user ? "kernel" : "user", event->name);
	if (op_event_misses_guests(event))
		op_notify(
			notices, OP_NOTE,
			"%s is not sampled inside virtual machines: the PMU is not available there",
			event->name);
	if (setup->misses_cores)
		op_notify(notices, OP_WARNING,
			  "%s is sampled only on %s; what runs on the other CPUs is missed",
			  event->name, cores);
	else if (*cores)
		op_notify(notices, OP_NOTE, "%s is sampled on %s; --separate-cpu keeps them apart",
			  event->name, cores);
}

static int probe_event(const struct prober *prober, struct op_event *event, struct op_error *err)
{
	struct op_plan *plan = prober->plan;
	unsigned wanted_precision = event->setup.precise;
	bool wanted_kernel = event->kernel;

	if (event->setup.encodings.items[0].scope == OP_UNCORE)
		return op_fail(err,
			       "%s belongs to a whole package, not to any code; count it with "
			       "ocount --system-wide",
			       event->name);
	event->setup.precise = OP_MIN(wanted_precision, OP_MOST_PRECISE - 1U);
	limit_rate(event, prober->notices);

	int code = op_try_kinds_of_core(event, try_with_less, prober);

	if (op_means_no_counter(code) && op_event_is_cycles(event)) {
		fall_back_to_clock(prober, event);
		code = try_with_less(prober, event);
	}
	if (code)
		return op_explain_refusal("", code, event, plan->target, err);
	if (event->replaced_name && prober->wants_branches)
		return op_fail(err,
			       "branch records need a PMU, and this machine has none; leave out "
			       "--branches, which profile-guided builds can do without");

	plan->kernel_refused |= wanted_kernel && !event->kernel;
	tell_what_is_sampled(event, wanted_precision, prober->notices);
	return 0;
}

/* The events have been opened without branches, so a refusal now is about those. */
static int plan_branches(const struct prober *prober, struct op_error *err)
{
	prober->plan->has_branches = true;
	op_each (event, &prober->plan->events) {
		if (op_event_needs_no_pmu(event))
			return op_fail(
				err,
				"only hardware events have branch records, and %s is not one; "
				"sample cycles, or leave out --branches",
				event->name);

		int code = try_encodings(prober, event);

		if (code)
			return op_fail(
				err,
				"the PMU gives no branch records with %s (%s). They take LBR or "
				"BRBE, which few virtual machines have; leave out --branches",
				event->name, strerror(code));
	}
	return 0;
}

/* A process whose first thread has ended can be reached only through another. */
static pid_t living_thread(const struct op_plan *plan, int cpu)
{
	auto_vector struct op_pids tids = { 0 };

	op_proc_list_threads("", plan->target.pid, &tids);
	op_each (tid, &tids) {
		if (try_attr(op_dummy_attr(), *tid, cpu, -1) != ESRCH)
			return *tid;
	}
	return plan->target.pid;
}

/* Whole CPUs are sampled only by time, and at a rate that other programs there hardly notice. */
static bool measures_time_gently(const struct op_event *event)
{
	if (event->type == PERF_TYPE_SOFTWARE)
		return event->config == PERF_COUNT_SW_CPU_CLOCK &&
		       event->period >= OP_SECOND / FASTEST_FOR_WHOLE_CPUS_HZ;
	return op_event_is_cycles(event) && event->frequency &&
	       event->frequency <= FASTEST_FOR_WHOLE_CPUS_HZ;
}

/* A CPU that we may not run on may be isolated, and must not get our interrupts. */
static bool may_use_all(const struct op_cpu_list *online)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
	       (size_t)CPU_COUNT(&allowed) >= online->count;
}

static bool can_sample_whole_cpus(struct prober prober, const struct op_cpu_list *online)
{
	const struct op_plan *plan = prober.plan;

	if (plan->target.kind == OP_TARGET_SYSTEM || plan->target.is_by_thread ||
	    op_is_disabled("whole-cpus") || !may_use_all(online) ||
	    (plan->stack_size && online->count > MOST_WHOLE_CPUS_WITH_STACKS))
		return false;
	prober.tid = -1;
	op_each (event, &plan->events) {
		if (!measures_time_gently(event) || try_encodings(&prober, event) != 0)
			return false;
	}
	return true;
}

int op_try_plan(struct op_plan *plan, bool wants_branches, struct op_notices *notices,
		struct op_error *err)
{
	auto_vector struct op_cpu_list online = { 0 };

	if (op_cpu_list_read("", "online", &online, err) < 0)
		return -1;

	struct prober prober = { plan, notices, .tid = -1, .cpu = online.items[0],
				 .wants_branches = wants_branches };

	if (plan->target.kind != OP_TARGET_SYSTEM)
		prober.tid = living_thread(plan, prober.cpu);
	probe_features(&prober);
	op_each (event, &plan->events) {
		if (probe_event(&prober, event, err) < 0)
			return -1;
	}
	if (wants_branches && plan_branches(&prober, err) < 0)
		return -1;
	plan->samples_whole_cpus = can_sample_whole_cpus(prober, &online);
	op_debug("whole-cpus: %s", plan->samples_whole_cpus ? "yes" : "no");
	if (plan->kernel_refused)
		op_notify(notices, OP_WARNING,
			  "only user code is sampled, because "
			  "kernel.perf_event_paranoid is %d; to see the kernel too, run as %s or "
			  "run: sudo sysctl kernel.perf_event_paranoid=1",
			  op_paranoia(""), op_real_root(""));
	return 0;
}
