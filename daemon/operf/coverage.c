#include "daemon/operf/coverage.h"

#include "libutil/units.h"

#define ENOUGH_PERCENT 90

/* Below this many periods, the one that is cut short and the exec itself make up a tenth. */
enum { FEWEST_PERIODS = 30 };
#define SHORTEST_RUN (30 * OP_MILLISECOND)

static const char *find_cause(const struct op_plan *plan, const struct op_child *child,
			      const struct op_totals *totals, uint64_t sampled_ns,
			      const char *command)
{
	const struct op_ledger *ledger = &totals->ledger;
	uint64_t used_ns = child->user_ns + child->system_ns;

	if (op_command_changes_identity(command))
		return "the kernel stops profiling a program that is setuid or setgid. Run "
		       "\"sudo operf --system-wide\" around it";
	if (op_percent(op_ledger_missing(ledger), ledger->counts[OP_STORED]) > 5 ||
	    op_percent(ledger->counts[OP_THROTTLED_NS], used_ns) > 5)
		return "samples were lost or held back. Lower --frequency";
	if (plan->kernel_refused &&
	    op_percent(sampled_ns + child->system_ns, used_ns) >= ENOUGH_PERCENT)
		return "the rest was spent in the kernel. Run as root, or run: sudo sysctl "
		       "kernel.perf_event_paranoid=1";
	if (plan->kernel_refused)
		return "the kernel is left out, and short-lived processes are missed. Run as root, "
		       "with --system-wide before the command";
	return "each new process starts on a fresh period, so short-lived ones are missed. Put "
	       "--system-wide before the command, as root";
}

void op_check_coverage(struct op_collector *collector, const struct op_plan *plan,
		       const struct op_child *child, const char *command,
		       struct op_notices *notices)
{
	struct op_totals totals = op_collector_status(collector).totals;
	const struct op_event *event;
	uint64_t sampled_ns;

	if (!op_collector_sampled_time(collector, &sampled_ns, &event))
		return;

	/* Time that the user chose to leave out is not missing. */
	uint64_t wanted_ns = (event->user ? child->user_ns : 0) +
			     (event->kernel || plan->kernel_refused ? child->system_ns : 0);
	uint64_t period_ns = event->frequency ? OP_SECOND / event->frequency : event->period;
	double share = op_percent(sampled_ns, wanted_ns);

	if (share >= ENOUGH_PERCENT || wanted_ns < SHORTEST_RUN ||
	    wanted_ns / FEWEST_PERIODS < period_ns)
		return;
	op_notify(notices, OP_WARNING,
		  "the samples cover only %d%% of the command's %s of CPU time: %s", (int)share,
		  op_show_time(wanted_ns).text,
		  find_cause(plan, child, &totals, sampled_ns, command));
}
