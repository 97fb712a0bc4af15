/* Turns what the user asked for into what this kernel will allow, by trying it. */
#ifndef DAEMON_SOURCE_PERF_PLAN_H
#define DAEMON_SOURCE_PERF_PLAN_H

#include "daemon/common/notices.h"
#include "daemon/common/settings.h"
#include "daemon/source/perf/decode.h"
#include "daemon/source/perf/open.h"
#include "daemon/source/perf/uprobes.h"

/* Features of perf events that came after Linux 4.1. */
enum op_feature {
	OP_FEATURE_BUILD_IDS = 1,
	OP_FEATURE_CGROUP_IDS = 2,
	OP_FEATURE_LOST_COUNTS = 4,
	OP_FEATURE_KERNEL_FUNCTIONS = 8, /* we may ask for PERF_RECORD_KSYMBOL from all tasks */
};

struct op_plan {
	struct op_target target;
	int cgroup_fd; /* or -1 */
	struct op_event_list events;
	struct op_uprobes uprobes;
	unsigned features;
	size_t longest_chain; /* at which the kernel cuts its chains; 0 without stacks */
	uint32_t stack_size; /* bytes to copy with each sample; 0 if the kernel walks the stack */
	bool may_capture; /* BPF may read more of the stack, for the threads that need it */
	bool reads_scripts;
	bool has_branches;
	bool has_bpf_probes; /* the machine has BPF programs on kprobes or tracepoints */
	bool kernel_refused; /* the events were cut down to user code */
	bool is_wall_time;

	/*
	 * A command or a process is sampled by events on the CPUs, not on its tasks. Those do not
	 * miss short processes, and cost a program that switches often much less.
	 */
	bool samples_whole_cpus;

	/* The target's descendants that started at or after this time since boot belong to it. */
	uint64_t children_from;
};

int op_plan_init(struct op_plan *plan, const struct op_settings *settings, struct op_target target,
		 struct op_notices *notices, struct op_error *err);

/* Safe after a failed init. Close the events first. */
void op_plan_deinit(struct op_plan *plan);

/* What each of its samples stands for, or 0 if they say so themselves. */
uint64_t op_fixed_period(const struct op_event *event);

/* Our BPF programs cannot run at the samples of tracepoints and probes. */
bool op_plan_is_all_traced(const struct op_plan *plan);

bool op_plan_samples_kernel(const struct op_plan *plan);

/* Whether BPF is to read the frames of running scripts. It does so without stacks too. */
bool op_plan_captures_scripts(const struct op_plan *plan);

/* Whether the collector may load a BPF program, now or when a script or a deep stack turns up. */
bool op_plan_uses_bpf(const struct op_plan *plan);

/* Whether the events are opened on tasks, where they slow each context switch, and not on CPUs. */
static inline bool op_plan_follows_tasks(const struct op_plan *plan)
{
	return plan->target.kind != OP_TARGET_SYSTEM && !plan->samples_whole_cpus;
}

/* Lists the processes that are in the target now, unless that is the system. */
void op_plan_list_processes(const struct op_plan *plan, struct op_pids *pids);

/* These describe events that start disabled. */
struct perf_event_attr op_plan_kernel_function_attr(const struct op_plan *plan);
struct perf_event_attr op_plan_sample_attr(const struct op_plan *plan, const struct op_event *event,
					   const struct op_encoding *encoding);
struct perf_event_attr op_plan_task_attr(const struct op_plan *plan);

/* For the messages of BPF programs. They are like samples, but have no call chains. */
struct perf_event_attr op_plan_output_attr(const struct op_plan *plan);

#endif
