#include "daemon/ocount/gaps.h"

#include <sys/xattr.h>

#include "daemon/source/perf/plan.h"
#include "libutil/units.h"

#define USE_SYSTEM_WIDE "To take it in, run \"sudo ocount --system-wide\" beside it"

/* The kernel splits CPU time into user and system by timer ticks, so smaller gaps are noise. */
#define SMALLEST_GAP (50 * OP_MILLISECOND)

static bool falls_short(uint64_t counted_ns, uint64_t expected_ns)
{
	return counted_ns + OP_MAX(expected_ns / 20, SMALLEST_GAP) < expected_ns;
}

/*
 * Counters run briefly before the kernel detaches them at a privileged exec, so a nonzero count
 * proves nothing. But every program takes a page fault in user mode as it starts, so a count of 0
 * faults shows that they were detached.
 */
int op_open_exec_witness(const char *path, pid_t pid)
{
	struct perf_event_attr faults = {
		.size = sizeof(faults),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.exclude_kernel = 1,
		.disabled = 1,
		.enable_on_exec = 1,
	};
	bool is_at_risk = op_command_changes_identity(path) || access(path, R_OK) < 0 ||
			  getxattr(path, "security.capability", NULL, 0) > 0;

	return is_at_risk ? op_open_event(&faults, pid, -1, -1) : -1;
}

static bool saw_nothing(int witness_fd)
{
	uint64_t faults;

	return witness_fd >= 0 && read(witness_fd, &faults, sizeof(faults)) == sizeof(faults) &&
	       !faults;
}

bool op_check_command_gaps(const struct op_counter_set *set, const struct op_child *child,
			   int witness_fd, struct op_notices *notices)
{
	uint64_t counted_ns = 0;

	if (saw_nothing(witness_fd)) {
		op_notify(notices, OP_WARNING,
			  "nothing was counted: the kernel takes the counters from a program that "
			  "is setuid or setgid, gains capabilities or cannot be "
			  "read. " USE_SYSTEM_WIDE);
		return true;
	}
	op_each (site, &set->sites)
		counted_ns += op_counter_site_enabled_ns(site);

	/* Compare only user time: a process still uses system time after its counters close. */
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
