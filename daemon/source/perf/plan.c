#include "daemon/source/perf/plan.h"

#include "daemon/host/live/proc.h"
#include "libop/unwind/registers.h"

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

static struct perf_event_attr target_attr(const struct op_plan *plan)
{
	struct perf_event_attr attr = op_dummy_attr();

	attr.inherit = plan->target.kind != OP_TARGET_SYSTEM;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (plan->features & OP_FEATURE_LOST_COUNTS)
		attr.read_format |= OP_FORMAT_LOST;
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
