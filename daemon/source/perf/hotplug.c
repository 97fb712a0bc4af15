/* Opens a plan's events again on the CPUs that have come online. */
#include "daemon/source/perf/sampler.h"
#include "daemon/source/perf/sampler_private.h"

/* An event is dead once its CPU has been offline. That shows in its enabled time standing still. */
static bool is_covered(struct op_sampler *sampler, int cpu, enum op_ring_role role)
{
	op_each (event, &sampler->events) {
		if (event->cpu != cpu || !event->is_for_all_tasks || event->role != role)
			continue;

		uint64_t before = event->last_enabled_ns;

		event->last_enabled_ns = op_read_counter(event->fd).enabled_ns;
		return event->last_enabled_ns != before;
	}
	return false;
}

static void close_on_cpu(struct op_sampler *sampler, int cpu)
{
	size_t kept = 0;

	op_each (event, &sampler->events) {
		if (event->cpu == cpu && event->is_for_all_tasks)
			op_sampler_close_event(sampler, event);
		else
			sampler->events.items[kept++] = *event;
	}
	sampler->events.count = kept;
}

bool op_sampler_follow_hotplug(struct op_sampler *sampler, struct op_notices *notices)
{
	auto_vector struct op_cpu_list online = { 0 };
	struct op_error ignored;
	bool is_on_tasks = op_plan_follows_tasks(sampler->plan);
	enum op_ring_role role = is_on_tasks ? OP_SAMPLE_RING : OP_TASK_RING;
	bool reopened = false;

	if ((is_on_tasks && !sampler->layout.decode_message) || !sampler->enabled[role] ||
	    op_cpu_list_read("", "online", &online, &ignored) < 0)
		return false;
	op_each (cpu, &online) {
		if (is_covered(sampler, *cpu, role))
			continue;
		close_on_cpu(sampler, *cpu);

		int code = op_ring_set_add(&sampler->rings, *cpu) < 0 ?
				   errno :
				   op_sampler_open_on_cpu(sampler, *cpu);

		if (!code) {
			reopened = true;
			op_notify(notices, OP_NOTE,
				  "CPU %d came online, and is sampled from then on", *cpu);
			continue;
		}
		close_on_cpu(sampler, *cpu);
		if (code != ENODEV)
			op_notify(notices, OP_WARNING,
				  "CPU %d came online but cannot be sampled: %s", *cpu,
				  strerror(code));
	}
	return reopened;
}
