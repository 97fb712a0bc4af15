#include "daemon/ocount/gaps.h"

#include "libutil/units.h"

#define USE_SYSTEM_WIDE "To take it in, run \"sudo ocount --system-wide\" beside it"

/* The kernel splits CPU time into user and system by ticks, so small gaps mean nothing. */
#define SMALLEST_GAP (50 * OP_MILLISECOND)

static bool falls_short(uint64_t counted_ns, uint64_t expected_ns)
{
	return counted_ns + OP_MAX(expected_ns / 20, SMALLEST_GAP) < expected_ns;
}

bool op_check_command_gaps(const struct op_counter_set *set, const struct op_child *child,
			   const char *name, struct op_notices *notices)
{
	uint64_t counted_ns = 0;

	op_each (site, &set->sites)
		counted_ns += op_counter_site_enabled_ns(site);

	/* While it runs, it may just not have got to the end of its exec. */
	bool changes_identity = op_command_changes_identity(name);

	if (!counted_ns && (changes_identity || !child->pid)) {
		op_notify(notices, OP_WARNING,
			  "nothing was counted: the kernel takes the counters from a program that "
			  "%s. " USE_SYSTEM_WIDE,
			  changes_identity ? "is setuid or setgid" :
					     "gains capabilities or cannot be read");
		return true;
	}

	/* System time is no measure: a process spends some of it after its counters are gone. */
	if (!child->pid && falls_short(counted_ns, child->user_ns))
		op_notify(notices, OP_WARNING,
			  "the counts cover only %s of the command's %s of CPU time: the kernel "
			  "takes the counters from a program that is setuid or "
			  "setgid. " USE_SYSTEM_WIDE,
			  op_show_time(counted_ns).text,
			  op_show_time(child->user_ns + child->system_ns).text);
	return false;
}

static bool has_counters(const struct op_counter_site *site)
{
	op_each (counter, site) {
		if (counter->total.exists)
			return true;
	}
	return false;
}

void op_check_cpu_gaps(const struct op_counter_set *set, const struct op_count_target *target,
		       uint64_t open_ns, struct op_notices *notices)
{
	auto_vector struct op_cpu_list online = { 0 };
	struct op_error ignored;

	op_each (site, &set->sites) {
		if (has_counters(site) && falls_short(op_counter_site_enabled_ns(site), open_ns))
			op_notify(notices, OP_WARNING,
				  "CPU %d went offline, and is not counted from then on", site->id);
	}
	if (target->kind != OP_COUNT_SYSTEM ||
	    op_cpu_list_read("", "online", &online, &ignored) < 0)
		return;
	op_each (cpu, &online) {
		if (!op_cpu_list_contains(&target->cpus, *cpu))
			op_notify(notices, OP_WARNING,
				  "CPU %d came online after the start, and is not counted", *cpu);
	}
}
