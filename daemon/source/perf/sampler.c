#include "daemon/source/perf/sampler.h"

#include <sys/ioctl.h>

#include "daemon/source/perf/refusal.h"
#include "daemon/source/perf/sampler_private.h"
#include "libutil/descriptors.h"

enum { SPARE_DESCRIPTORS = 32 };

static struct perf_event_attr attr_for(const struct op_plan *plan,
				       const struct op_open_event *opened)
{
	if (opened->event == OP_BPF_OUTPUT) {
		const struct op_plan bare = { .features = plan->features & OP_FEATURE_LOST_COUNTS };

		return op_plan_output_attr(opened->role == OP_SAMPLE_RING ? plan : &bare);
	}

	const struct op_event *event = &plan->events.items[opened->event];

	if (opened->role == OP_SAMPLE_RING)
		return op_plan_sample_attr(
			plan, event, op_encoding_for_cpu(&event->setup.encodings, opened->cpu));
	return opened->for_kernel_functions ? op_plan_kernel_function_attr(plan) :
					      op_plan_task_attr(plan);
}

static struct op_sampled_thread *find_thread(struct op_sampler *sampler, pid_t tid)
{
	uint64_t key = (uint64_t)tid;

	return op_table_find(&sampler->threads, &key);
}

/* Returns 0, or the errno. */
static int link_event(const struct op_sampler *sampler, struct op_open_event *event)
{
	op_close(&event->link_fd);
	if (sampler->attached_fd < 0 || event->role != OP_SAMPLE_RING ||
	    event->event == OP_BPF_OUTPUT ||
	    op_event_is_traced(&sampler->plan->events.items[event->event]))
		return 0;
	event->link_fd = op_attach_to_event(sampler->attached_fd, event->fd);
	return event->link_fd < 0 ? errno : 0;
}

/* Returns 0, or the errno. */
static int open_one(struct op_sampler *sampler, pid_t tid, struct op_open_event opened)
{
	const struct op_plan *plan = sampler->plan;
	bool is_output = opened.event == OP_BPF_OUTPUT;
	bool samples = opened.role == OP_SAMPLE_RING && !is_output;
	struct perf_event_attr attr = attr_for(plan, &opened);
	struct op_sampled_thread *thread = find_thread(sampler, tid);
	bool is_enabled = !thread && sampler->enabled[opened.role];
	uint64_t id;

	attr.inherit &= !thread && tid >= 0;
	attr.enable_on_exec = plan->target.kind == OP_TARGET_COMMAND && tid >= 0 && is_enabled;

	/* Task records come from all cgroups: a process may be moved into ours at any time. */
	auto_close int fd = op_open_event(&attr, tid, opened.cpu, samples ? plan->cgroup_fd : -1);
	int ring_fd = op_ring_set_fd(&sampler->rings, opened.cpu, opened.role);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return errno;
	if (is_enabled && !attr.enable_on_exec)
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	if (samples || is_output)
		op_table_get(&sampler->layout.copies, &id)->event = opened.event;
	opened.id = id;
	opened.is_for_all_tasks = tid < 0;
	opened.fd = op_take_fd(&fd);
	opened.link_fd = -1;
	link_event(sampler, &opened);
	op_vector_push(thread ? &thread->events : &sampler->events, opened);
	return 0;
}

/* Asks for PERF_RECORD_KSYMBOL from all tasks, since anyone's BPF program can run in the target. */
static void watch_kernel_functions(struct op_sampler *sampler, int cpu)
{
	if ((sampler->plan->features & OP_FEATURE_KERNEL_FUNCTIONS) &&
	    op_plan_samples_kernel(sampler->plan))
		open_one(sampler, -1,
			 (struct op_open_event){
				 .cpu = cpu, .role = OP_TASK_RING, .for_kernel_functions = true });
}

static int open_samples_on_cpu(struct op_sampler *sampler, pid_t tid, int cpu)
{
	int code = 0;

	for (uint32_t event = 0; !code && event < sampler->plan->events.count; event++) {
		struct op_open_event opened = { .cpu = cpu,
						.role = OP_SAMPLE_RING,
						.event = event };

		if (op_encoding_for_cpu(&sampler->plan->events.items[event].setup.encodings, cpu))
			code = open_one(sampler, tid, opened);
	}
	return code;
}

static int open_on_cpu(struct op_sampler *sampler, pid_t tid, int cpu)
{
	if (find_thread(sampler, tid))
		return open_samples_on_cpu(sampler, tid, cpu);

	int code =
		open_one(sampler, tid, (struct op_open_event){ .cpu = cpu, .role = OP_TASK_RING });

	if (code || sampler->is_by_thread)
		return code;
	return open_samples_on_cpu(sampler, tid, cpu);
}

static int open_outputs_on_cpu(struct op_sampler *sampler, int cpu)
{
	int code = 0;

	for (enum op_ring_role role = 0; !code && role < OP_RING_ROLES; role++)
		code = open_one(
			sampler, -1,
			(struct op_open_event){ .cpu = cpu, .role = role, .event = OP_BPF_OUTPUT });
	return code;
}

/* Opens the events that are on the CPU itself rather than on a task. */
int op_sampler_open_on_cpu(struct op_sampler *sampler, int cpu)
{
	int code = 0;

	if (!op_plan_follows_tasks(sampler->plan))
		code = open_on_cpu(sampler, -1, cpu);
	if (!code && sampler->layout.decode_message)
		code = open_outputs_on_cpu(sampler, cpu);
	if (!code)
		watch_kernel_functions(sampler, cpu);
	return code;
}

int op_sampler_open_on_thread(struct op_sampler *sampler, pid_t tid)
{
	op_each (feed, &sampler->rings.feeds) {
		int code = feed->role == OP_SAMPLE_RING ? open_on_cpu(sampler, tid, feed->cpu) : 0;

		if (code && code != ENODEV)
			return code;
	}
	return 0;
}

int op_sampler_fail_to_open(const struct op_sampler *sampler, int code, pid_t pid, size_t threads,
			    struct op_error *err)
{
	const struct op_plan *plan = sampler->plan;
	size_t rings = sampler->rings.feeds.count;
	size_t needed = threads * (plan->events.count + 1) * (rings / OP_RING_ROLES);

	if (code == EMFILE)
		return op_fail(err,
			       "%zu threads on %zu CPUs need about %zu open files, and the hard "
			       "limit is %ld; raise it (ulimit -n)%s",
			       threads, rings / OP_RING_ROLES, needed + rings + SPARE_DESCRIPTORS,
			       sysconf(_SC_OPEN_MAX),
			       threads > 1 && !sampler->is_by_thread ? ", or use --system-wide" :
								       "");
	return op_explain_refusal("", code, NULL,
				  (struct op_target){ .kind = plan->target.kind, .pid = pid }, err);
}

int op_sampler_init(struct op_sampler *sampler, const struct op_plan *plan,
		    enum op_sampling_start start, struct op_notices *notices, struct op_error *err)
{
	auto_vector struct op_cpu_list cpus = { 0 };
	enum op_target_kind kind = plan->target.kind;

	*sampler = (struct op_sampler){ .plan = plan,
					.attached_fd = -1,
					.is_by_thread = start == OP_SAMPLE_BY_THREAD };
	sampler->layout.has_cgroup = plan->features & OP_FEATURE_CGROUP_IDS;
	sampler->layout.has_build_ids = plan->features & OP_FEATURE_BUILD_IDS;
	sampler->layout.has_chain = plan->longest_chain;
	sampler->layout.has_branches = plan->has_branches;
	sampler->layout.arch = plan->stack_size ? op_unwind_own_arch() : NULL;
	sampler->layout.event_count = plan->events.count;
	for (size_t i = 0; i < plan->events.count; i++) {
		sampler->layout.events[i].period = op_fixed_period(&plan->events.items[i]);
		sampler->layout.events[i].is_precise = plan->events.items[i].setup.precise;
	}
	op_allow_many_descriptors();

	/* Inherited events cannot be added later, so tasks get them for offline CPUs too. */
	if (op_cpu_list_read("", kind == OP_TARGET_SYSTEM ? "online" : "present", &cpus, err) < 0 ||
	    op_ring_set_init(&sampler->rings, plan, &cpus, notices, err) < 0)
		return -1;
	if (kind == OP_TARGET_COMMAND) {
		sampler->enabled[OP_TASK_RING] = op_plan_follows_tasks(plan);
		sampler->enabled[OP_SAMPLE_RING] = start == OP_SAMPLE_AT_EXEC &&
						   !plan->samples_whole_cpus && !plan->is_wall_time;
	}

	if (plan->target.other_pids && op_sampler_check_other_processes(sampler, err) < 0)
		return -1;

	int code = 0;

	if (op_plan_follows_tasks(plan) && kind == OP_TARGET_COMMAND)
		code = op_sampler_open_on_thread(sampler, plan->target.pid);
	else if (op_plan_follows_tasks(plan) && op_sampler_open_on_processes(sampler, err) < 0)
		return -1;

	for (size_t i = 0; i < cpus.count && (!code || code == ENODEV); i++)
		code = op_sampler_open_on_cpu(sampler, cpus.items[i]);
	return code && code != ENODEV ?
		       op_sampler_fail_to_open(sampler, code, plan->target.pid, 1, err) :
		       0;
}

int op_sampler_open_outputs(struct op_sampler *sampler, op_message_decoder *decode, void *context,
			    struct op_error *err)
{
	op_each (feed, &sampler->rings.feeds) {
		int code =
			feed->role == OP_SAMPLE_RING ? open_outputs_on_cpu(sampler, feed->cpu) : 0;

		if (code && code != ENODEV)
			return op_fail_os(err, code, "cannot open an event for BPF to write to");
	}
	sampler->layout.decode_message = decode;
	sampler->layout.decoder_context = context;
	return 0;
}

void op_sampler_close_event(struct op_sampler *sampler, struct op_open_event *event)
{
	op_close(&event->link_fd);
	op_close(&event->fd);
	op_vector_push(&sampler->closed_ids, event->id);
}

static void close_events(struct op_sampler *sampler, struct op_open_events *events)
{
	op_each (event, events)
		op_sampler_close_event(sampler, event);
	op_vector_deinit(events);
}

void op_sampler_forget_closed_events(struct op_sampler *sampler)
{
	op_each (id, &sampler->closed_ids) {
		struct op_opened_copy *copy = op_table_find(&sampler->layout.copies, id);

		if (copy)
			op_table_remove(&sampler->layout.copies, copy);
	}
	sampler->closed_ids.count = 0;
}

void op_sampler_deinit(struct op_sampler *sampler)
{
	close_events(sampler, &sampler->events);
	op_each (thread, &sampler->threads)
		close_events(sampler, &thread->events);
	op_table_deinit(&sampler->threads);
	op_vector_deinit(&sampler->closed_ids);
	op_table_deinit(&sampler->layout.copies);
	op_ring_set_deinit(&sampler->rings);
}

int op_sampler_attach(struct op_sampler *sampler, int program_fd)
{
	int code = 0;

	if (program_fd == sampler->attached_fd)
		return 0;
	sampler->attached_fd = program_fd;
	op_each (event, &sampler->events)
		code = link_event(sampler, event) ?: code;
	op_each (thread, &sampler->threads) {
		op_each (event, &thread->events)
			code = link_event(sampler, event) ?: code;
	}
	return code;
}

static void enable_events(const struct op_open_events *events, enum op_ring_role role, bool enable)
{
	op_each (event, events) {
		if (event->role == role)
			ioctl(event->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
	}
}

void op_sampler_enable(struct op_sampler *sampler, enum op_ring_role role, bool enable)
{
	sampler->enabled[role] = enable;
	enable_events(&sampler->events, role, enable);
	op_each (thread, &sampler->threads)
		enable_events(&thread->events, role, enable && thread->is_on);
}

struct op_counter op_read_counter(int fd)
{
	struct op_counter counter = { 0 };

	if (read(fd, &counter, sizeof(counter)) < 0)
		return (struct op_counter){ 0 };
	return counter;
}

static void add_counter(struct op_counter *total, struct op_counter counter)
{
	total->value += counter.value;
	total->enabled_ns += counter.enabled_ns;
	total->running_ns += counter.running_ns;
	total->lost += counter.lost;
}

static void add_counters(struct op_counter *total, const struct op_open_events *events,
			 enum op_ring_role role, int event)
{
	op_each (opened, events) {
		if (opened->role == role && (event == OP_ALL_EVENTS || (int)opened->event == event))
			add_counter(total, op_read_counter(opened->fd));
	}
}

struct op_counter op_sampler_read(const struct op_sampler *sampler, enum op_ring_role role,
				  int event)
{
	struct op_counter total = { 0 };

	add_counters(&total, &sampler->events, role, event);
	op_each (thread, &sampler->threads)
		add_counters(&total, &thread->events, role, event);
	for (int i = 0; role == OP_SAMPLE_RING && i < OP_MAX_EVENTS; i++) {
		if (event == OP_ALL_EVENTS || i == event)
			add_counter(&total, sampler->of_ended_threads[i]);
	}
	return total;
}

int op_sampler_start_thread(struct op_sampler *sampler, pid_t tid, struct op_error *err)
{
	uint64_t key = (uint64_t)tid;
	struct op_sampled_thread *thread = op_table_get(&sampler->threads, &key);
	int code = thread->events.count ? 0 : op_sampler_open_on_thread(sampler, tid);

	if (code) {
		op_sampler_forget_thread(sampler, tid);
		return op_sampler_fail_to_open(sampler, code, tid, sampler->threads.count + 1, err);
	}
	thread->is_on = true;
	if (sampler->enabled[OP_SAMPLE_RING])
		enable_events(&thread->events, OP_SAMPLE_RING, true);
	return 0;
}

void op_sampler_stop_thread(struct op_sampler *sampler, pid_t tid)
{
	struct op_sampled_thread *thread = find_thread(sampler, tid);

	if (!thread)
		return;
	thread->is_on = false;
	enable_events(&thread->events, OP_SAMPLE_RING, false);
}

void op_sampler_forget_thread(struct op_sampler *sampler, pid_t tid)
{
	struct op_sampled_thread *thread = find_thread(sampler, tid);

	if (!thread)
		return;
	op_each (opened, &thread->events)
		add_counter(&sampler->of_ended_threads[opened->event], op_read_counter(opened->fd));
	close_events(sampler, &thread->events);
	op_table_remove(&sampler->threads, thread);
}

struct op_event_time op_sampler_event_time(const struct op_sampler *sampler, size_t index)
{
	const struct op_event *event = &sampler->plan->events.items[index];
	bool is_on_tasks = op_plan_follows_tasks(sampler->plan);
	size_t cpus = 0;

	/* On a hybrid CPU, time on cores that lack the event would look like multiplexing. */
	if (op_event_needs_no_pmu(event) || (is_on_tasks && event->setup.misses_cores))
		return (struct op_event_time){ 0 };

	struct op_counter total = op_sampler_read(sampler, OP_SAMPLE_RING, (int)index);

	/* A task's event for one CPU counts as enabled wherever the task runs. */
	op_each (feed, &sampler->rings.feeds)
		cpus += feed->role == OP_SAMPLE_RING &&
			op_encoding_for_cpu(&event->setup.encodings, feed->cpu);
	return (struct op_event_time){ total.enabled_ns / (is_on_tasks && cpus ? cpus : 1),
				       total.running_ns };
}
