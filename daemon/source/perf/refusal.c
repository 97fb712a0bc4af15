#include "daemon/source/perf/refusal.h"

#include "daemon/host/live/proc.h"
#include "libutil/file.h"

enum { CAPABILITY_SYS_ADMIN = 21, CAPABILITY_PERFMON = 38, ASSUMED_PARANOIA = 2 };

int op_paranoia(const char *root)
{
	return (int)op_read_number(root, "/proc/sys/kernel/perf_event_paranoid", ASSUMED_PARANOIA);
}

/* perf_event_open ignores the capabilities of a user namespace. */
static bool in_user_namespace(const char *root)
{
	auto_free char *map = op_read_setting(root, "/proc/self/uid_map");

	return map && !strstr(map, "4294967295");
}

const char *op_real_root(const char *root)
{
	return in_user_namespace(root) ? "root outside this user namespace" : "root";
}

static bool is_privileged(const char *root)
{
	uint64_t wanted = UINT64_C(1) << CAPABILITY_SYS_ADMIN | UINT64_C(1) << CAPABILITY_PERFMON;

	return (op_proc_status_number(root, "self", "CapEff", 16) & wanted) &&
	       !in_user_namespace(root);
}

static bool is_other_users_process(const char *root, struct op_target target)
{
	auto_free char *pid = op_format("%d", target.pid);

	return target.kind == OP_TARGET_PROCESS &&
	       op_proc_status_number(root, pid, "Uid", 10) !=
		       op_proc_status_number(root, "self", "Uid", 10);
}

static void explain_permission(const char *root, int code, const struct op_event *event,
			       struct op_target target, struct op_error *err)
{
	int paranoia = op_paranoia(root);
	bool privileged = is_privileged(root);
	int needed = event && event->kernel ? 1 : 2;

	if (target.kind == OP_TARGET_SYSTEM)
		needed = 0;
	if (code == EPERM && op_proc_status_number(root, "self", "Seccomp", 10))
		op_error_append(
			err, "; a seccomp filter blocks perf_event_open. In Docker, add "
			     "--cap-add=PERFMON; in a systemd unit, allow it in SystemCallFilter=");
	else if (!privileged && is_other_users_process(root, target))
		op_error_append(err, "; process %d is another user's. Run as that user or as root",
				target.pid);
	else if (!privileged && paranoia > needed)
		op_error_append(err,
				"; kernel.perf_event_paranoid is %d, and this needs %d. Run as "
				"%s or with CAP_PERFMON, or run: sudo sysctl "
				"kernel.perf_event_paranoid=%d",
				paranoia, needed, op_real_root(root), needed);
	else if (!privileged && target.kind == OP_TARGET_PROCESS)
		op_error_append(err,
				"; process %d may not be traced, as happens with setuid programs. "
				"Run as root",
				target.pid);
	else
		op_error_append(err,
				"; a security module (SELinux, AppArmor or lockdown) forbids it. "
				"The kernel's audit log names the rule");
}

static bool is_counted(const struct op_event *event)
{
	return event && !event->period && !event->frequency;
}

static const char *remedy_for_invalid(const struct op_event *event)
{
	if (!event || event->type == PERF_TYPE_SOFTWARE)
		return "opscope needs Linux 4.1 or later";
	if (event->setup.probed_file)
		return "the kernel sets no probe on this instruction. Probe a caller instead";
	if (op_event_is_traced(event))
		return "this tracepoint cannot be used as an event";
	if (is_counted(event))
		return "the PMU does not take this event. ophelp marks those that open here";
	return "the PMU does not take this event or this count. Try a larger count";
}

static const char *remedy(int code, const struct op_event *event)
{
	/* The kernel's own ENOTSUPP, which has no name outside it. */
	enum { NOT_SUPPORTED = 524 };

	switch (code) {
	case ENOSYS:
		return "this kernel lacks CONFIG_PERF_EVENTS, or a sandbox hides perf_event_open";
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return "this machine has no counter for it, as is usual in virtual machines. "
		       "cpu-clock works everywhere";
	case EOPNOTSUPP:
		if (is_counted(event))
			return "this PMU cannot count it. cpu-clock works everywhere";
		return "this PMU cannot interrupt, or cannot tell kernel from user code. "
		       "cpu-clock works everywhere";
	case ESRCH:
		return "check the process id";
	case EMFILE:
	case ENFILE:
		return "raise the limit on open files (ulimit -n)";
	case EBUSY:
		return "another program has the PMU to itself. Stop it, or use cpu-clock";
	case EINVAL:
	case E2BIG:
	case NOT_SUPPORTED:
		return remedy_for_invalid(event);
	default:
		return "the kernel's log (dmesg) may say more";
	}
}

int op_explain_refusal(const char *root, int code, const struct op_event *event,
		       struct op_target target, struct op_error *err)
{
	auto_free char *process = op_format("process %d", target.pid);
	const char *whom = target.kind == OP_TARGET_COMMAND ? "the command" : process;

	if (target.kind == OP_TARGET_SYSTEM)
		whom = "the whole system";
	if (event && code != EACCES && code != EPERM && code != ESRCH)
		op_error_set(err, code, "cannot %s %s", is_counted(event) ? "count" : "sample",
			     event->name);
	else
		op_error_set(err, code, "cannot %s %s",
			     is_counted(event) ? "count events in" : "profile", whom);

	if (code == EACCES || code == EPERM)
		explain_permission(root, code, event, target, err);
	else
		op_error_append(err, "; %s", remedy(code, event));
	return -1;
}
