#include "daemon/source/perf/plan.h"

#include <inttypes.h>
#include <sched.h>

#include "daemon/host/live/cgroups.h"
#include "daemon/host/live/proc.h"
#include "daemon/source/perf/bpf.h"
#include "daemon/source/perf/build_id_leak.h"
#include "daemon/source/perf/refusal.h"
#include "daemon/source/perf/shortfall.h"
#include "libop/event/cpu.h"
#include "libop/event/spec.h"
#include "libop/event/trial.h"
#include "libop/unwind/registers.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

/* PERF_FORMAT_LOST is an enum constant, and missing from headers before Linux 6.0. */
#define FORMAT_LOST (1U << 4)

/* The kernel's timers for the clock events fire no faster than this. */
#define FASTEST_TIMER_HZ 100000

/* Above this rate, events on whole CPUs would cost the other programs there too much. */
#define FASTEST_FOR_WHOLE_CPUS_HZ 5000

/* On more CPUs than this, their copies of stacks could crowd the target's out of the collector. */
#define MOST_WHOLE_CPUS_WITH_STACKS 32

#define DEFAULT_STACK_SIZE (32 * OP_KIB)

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
};

static struct perf_event_attr target_attr(const struct op_plan *plan)
{
	struct perf_event_attr attr = op_dummy_attr();

	attr.inherit = plan->target.kind != OP_TARGET_SYSTEM;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (plan->features & OP_FEATURE_LOST_COUNTS)
		attr.read_format |= FORMAT_LOST;
	return attr;
}

struct perf_event_attr op_plan_task_attr(const struct op_plan *plan)
{
	struct perf_event_attr attr = target_attr(plan);

	attr.task = 1;
	attr.comm = 1;
	attr.comm_exec = 1;
	attr.mmap = 1;
	attr.mmap2 = 1;
	attr.build_id = !!(plan->features & OP_FEATURE_BUILD_IDS);
	attr.cgroup = !!(plan->features & OP_FEATURE_CGROUP_IDS);
	return attr;
}

struct perf_event_attr op_plan_kernel_function_attr(const struct op_plan *plan)
{
	struct perf_event_attr attr = target_attr(plan);

	attr.inherit = 0;
	attr.ksymbol = 1;
	return attr;
}

/* A hit of some tracepoints counts for many, such as the nanoseconds of sched_stat_runtime. */
uint64_t op_fixed_period(const struct op_event *event)
{
	return op_event_is_traced(event) && event->period == 1 ? 0 : event->period;
}

bool op_plan_is_all_traced(const struct op_plan *plan)
{
	op_each (event, &plan->events) {
		if (!op_event_is_traced(event))
			return false;
	}
	return true;
}

bool op_plan_samples_kernel(const struct op_plan *plan)
{
	op_each (event, &plan->events) {
		if (event->kernel && !event->setup.probed_file)
			return true;
	}
	return false;
}

bool op_plan_captures_scripts(const struct op_plan *plan)
{
	return plan->reads_scripts && !op_is_disabled("bpf") && !op_plan_is_all_traced(plan);
}

bool op_plan_uses_bpf(const struct op_plan *plan)
{
#ifdef HAVE_BPF
	bool follows_switches = plan->is_wall_time && plan->stack_size &&
				op_plan_samples_kernel(plan) && !op_is_disabled("bpf");

	return follows_switches || plan->may_capture || op_plan_captures_scripts(plan);
#else
	(void)plan;
	return false;
#endif
}

static void add_sample_fields(const struct op_plan *plan, struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_IP;
	if (plan->features & OP_FEATURE_CGROUP_IDS)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	if (plan->stack_size) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = op_unwind_own_arch()->sampled_mask;
		attr->sample_stack_user = plan->stack_size;
	}
}

struct perf_event_attr op_plan_output_attr(const struct op_plan *plan)
{
	struct perf_event_attr attr = target_attr(plan);

	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	attr.exclude_kernel = 0;
	add_sample_fields(plan, &attr);
	return attr;
}

struct perf_event_attr op_plan_sample_attr(const struct op_plan *plan, const struct op_event *event,
					   const struct op_encoding *encoding)
{
	struct perf_event_attr attr = target_attr(plan);

	op_event_fill_attr(event, encoding, &attr);
	attr.precise_ip = event->setup.precise;
	attr.exclude_callchain_kernel = !event->kernel;
	attr.exclude_idle =
		op_event_is_clock(event) && (plan->is_wall_time || plan->samples_whole_cpus);
	add_sample_fields(plan, &attr);
	if (plan->longest_chain)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;

	/* The kernel records the branches of the levels that the event counts in. */
	if (plan->has_branches) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	}

	/* With a fixed period, PERF_SAMPLE_PERIOD would make a software event sample each time. */
	if (!op_fixed_period(event))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	attr.freq = !event->period;
	attr.sample_period = event->period ?: event->frequency;
	return attr;
}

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

bool op_is_disabled(const char *feature)
{
	auto_words struct op_words unwanted = { 0 };

	op_words_add_list(&unwanted, getenv("OPSCOPE_DISABLE") ?: "");
	return op_words_contain(&unwanted, feature);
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

static bool means_no_counter(int code)
{
	return code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == ENXIO;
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

/* Cuts the event down to user code if the kernel's is denied. A tracepoint would then never fire.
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

	if (means_no_counter(code) && op_event_is_cycles(event)) {
		fall_back_to_clock(prober, event);
		code = try_with_less(prober, event);
	}
	if (code)
		return op_explain_refusal("", code, event, plan->target, err);

	plan->kernel_refused |= wanted_kernel && !event->kernel;
	tell_what_is_sampled(event, wanted_precision, prober->notices);
	return 0;
}

/* The events have been opened without branches, so a refusal now is about those. */
static int plan_branches(const struct prober *prober, struct op_error *err)
{
	prober->plan->has_branches = true;
	op_each (event, &prober->plan->events) {
		if (event->replaced_name)
			return op_fail(err, "branch records need a PMU, and this machine has none; "
					    "leave out --branches, which profile-guided builds can "
					    "do without");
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

static void plan_stacks(struct op_plan *plan, const struct op_settings *settings,
			struct op_notices *notices)
{
	bool copies = !settings->frame_pointers_only && op_unwind_own_arch();

	if (!settings->stacks && !settings->wall) {
		if (settings->stack_size || settings->frame_pointers_only)
			op_log("--unwind and --stack-size have no effect without --callgraph");
		return;
	}
	plan->longest_chain =
		(size_t)op_read_number("", "/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH) ?:
			1;
	plan->may_capture = copies && !settings->stack_size && !op_is_disabled("bpf") &&
			    !op_plan_is_all_traced(plan);
	if (copies)
		plan->stack_size = (uint32_t)(settings->stack_size ?: DEFAULT_STACK_SIZE);
	else if (settings->stack_size)
		op_log("--stack-size has no effect when the kernel walks the stacks");
	if (!op_unwind_own_arch())
		op_notify(notices, OP_NOTE,
			  "on this architecture, stacks are walked by frame pointers only");
}

/* A process whose first thread has ended can be reached only through another. */
static pid_t living_thread(const struct op_plan *plan, int cpu)
{
	auto_free char *path = op_format("/proc/%d/task", plan->target.pid);
	auto_words struct op_words threads = { 0 };

	op_list_directory(AT_FDCWD, path, &threads);
	op_each (thread, &threads) {
		pid_t tid = (pid_t)strtol(*thread, NULL, 10);

		if (try_attr(op_dummy_attr(), tid, cpu, -1) != ESRCH)
			return tid;
	}
	return plan->target.pid;
}

/* Only for time does a sample on a CPU mean the same as one on the task that runs there. */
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

static int parse_events(struct op_plan *plan, const struct op_settings *settings,
			struct op_error *err)
{
	char *clock_name = "cpu-clock";
	const struct op_words clock = { &clock_name, 1, 1 };

	if (op_event_parse_all(settings->wall && !settings->events.count ? &clock :
									   &settings->events,
			       settings->frequency ?: OP_DEFAULT_FREQUENCY, &plan->events, err) < 0)
		return -1;
	if (settings->frequency && op_plan_is_all_traced(plan))
		op_log("--frequency has no effect on tracepoints and probes; give them a count, as "
		       "in %s:100",
		       plan->events.items[0].name);
	if (!settings->wall)
		return op_uprobes_define(&plan->uprobes, &plan->events, err);

	struct op_event *event = &plan->events.items[0];

	if (plan->events.count > 1 || !op_event_is_clock(event))
		return op_fail(err, "--wall measures time with cpu-clock alone; leave out the "
				    "events, and set the rate with --frequency");
	if (settings->frame_pointers_only || settings->images.count)
		return op_fail(err, "--wall accounts for all of a thread's time with whole stacks, "
				    "so it does not go with --unwind=fp or --image");
	op_replace_string(&event->name, OP_WALL_EVENT);
	op_replace_string(&event->description, "time running, runnable or waiting, in nanoseconds");
	return 0;
}

void op_plan_list_processes(const struct op_plan *plan, struct op_pids *pids)
{
	const struct op_target *target = &plan->target;

	if (target->kind == OP_TARGET_SYSTEM)
		return;
	op_vector_push(pids, target->pid);
	for (size_t i = 0; target->other_pids && i < target->other_pids->count; i++)
		op_vector_push(pids, target->other_pids->items[i]);
	if (target->kind == OP_TARGET_PROCESS)
		op_proc_add_descendants("", pids, plan->children_from);
}

int op_plan_init(struct op_plan *plan, const struct op_settings *settings, struct op_target target,
		 struct op_notices *notices, struct op_error *err)
{
	auto_vector struct op_cpu_list online = { 0 };

	*plan = (struct op_plan){
		.target = target,
		.cgroup_fd = -1,
		.is_wall_time = settings->wall,
		.reads_scripts = !settings->ignores_runtimes,
		.has_bpf_probes = op_bpf_has_probes(),
		.children_from = target.has_children ? 0 : op_clock_ns(CLOCK_BOOTTIME),
	};
	if (parse_events(plan, settings, err) < 0 ||
	    op_cpu_list_read("", "online", &online, err) < 0)
		return -1;
	if (settings->cgroup && (plan->cgroup_fd = op_cgroup_open("", settings->cgroup, err)) < 0)
		return -1;

	struct prober prober = { plan, notices, .tid = -1, .cpu = online.items[0] };

	if (target.kind != OP_TARGET_SYSTEM)
		prober.tid = living_thread(plan, prober.cpu);
	plan_stacks(plan, settings, notices);
	probe_features(&prober);
	op_each (event, &plan->events) {
		if (probe_event(&prober, event, err) < 0)
			return -1;
	}
	if (settings->branches && plan_branches(&prober, err) < 0)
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

void op_plan_deinit(struct op_plan *plan)
{
	op_uprobes_remove(&plan->uprobes);
	op_event_list_deinit(&plan->events);
	op_close(&plan->cgroup_fd);
}
