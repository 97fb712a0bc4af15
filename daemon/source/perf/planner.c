/* Makes a plan from the user's settings. */
#include "daemon/host/live/cgroups.h"
#include "daemon/source/perf/bpf.h"
#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/trials.h"
#include "libop/event/spec.h"
#include "libop/unwind/registers.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

#define DEFAULT_STACK_SIZE (32 * OP_KIB)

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

int op_plan_init(struct op_plan *plan, const struct op_settings *settings, struct op_target target,
		 struct op_notices *notices, struct op_error *err)
{
	*plan = (struct op_plan){
		.target = target,
		.cgroup_fd = -1,
		.is_wall_time = settings->wall,
		.reads_scripts = !settings->ignores_runtimes,
		.has_bpf_probes = op_bpf_has_probes(),
		.children_from = target.has_children ? 0 : op_clock_ns(CLOCK_BOOTTIME),
	};
	if (parse_events(plan, settings, err) < 0)
		return -1;
	if (settings->cgroup && (plan->cgroup_fd = op_cgroup_open("", settings->cgroup, err)) < 0)
		return -1;
	plan_stacks(plan, settings, notices);
	return op_try_plan(plan, settings->branches, notices, err);
}

void op_plan_deinit(struct op_plan *plan)
{
	op_uprobes_remove(&plan->uprobes);
	op_event_list_deinit(&plan->events);
	op_close(&plan->cgroup_fd);
}
