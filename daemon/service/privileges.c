#include "daemon/service/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/collect/collector.h"
#include "libutil/capabilities.h"

#define BIT(capability) (UINT64_C(1) << (capability))

/* Before Linux 5.9, CAP_SYS_ADMIN is needed in place of these. */
#define NEWER (BIT(CAP_PERFMON) | BIT(CAP_CHECKPOINT_RESTORE))
#define ALWAYS (NEWER | BIT(CAP_IPC_LOCK) | BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH))

/*
 * Tries an event without CAP_SYS_ADMIN, because CAP_PERFMON is not enough where perf_event_paranoid
 * is 3, as on Debian.
 */
static bool needs_admin(uint64_t permitted)
{
	struct perf_event_attr attr = op_ring_owner_attr(1);

	if ((permitted & NEWER) != NEWER || op_set_capabilities(permitted & ALWAYS, permitted) < 0)
		return true;

	auto_close int fd = op_open_event(&attr, -1, sched_getcpu(), -1);

	op_set_capabilities(permitted, permitted);
	return fd < 0;
}

/* A member of a group can chown its files to that group without CAP_CHOWN. */
static bool join_group(gid_t group)
{
	int count = getgroups(0, NULL);
	auto_free gid_t *groups = op_alloc((size_t)OP_MAX(count, 0) + 1, sizeof(*groups));

	count = getgroups(count, groups);
	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		if (groups[i] == group)
			return true;
	}
	if (group == getegid())
		return true;
	groups[count] = group;
	return setgroups((size_t)count + 1, groups) == 0;
}

/* Within RLIMIT_NICE, a thread can raise its priority without CAP_SYS_NICE. */
static bool raise_priority_limit(void)
{
	const struct rlimit niceness = { 20 - OP_DRAINING_NICENESS, 20 - OP_DRAINING_NICENESS };
	struct rlimit allowed = { 0 };

	getrlimit(RLIMIT_NICE, &allowed);
	return allowed.rlim_cur >= niceness.rlim_cur || setrlimit(RLIMIT_NICE, &niceness) == 0;
}

static uint64_t choose(const struct op_session_dir *dir, const struct op_plan *plan,
		       uint64_t permitted)
{
	uint64_t kept = ALWAYS;
	struct stat top;

	if (op_plan_uses_bpf(plan))
		kept |= BIT(CAP_BPF);
	if (op_plan_samples_kernel(plan))
		kept |= BIT(CAP_SYSLOG);
	if ((permitted & BIT(CAP_SYS_ADMIN)) && needs_admin(permitted))
		kept |= BIT(CAP_SYS_ADMIN);

	/* The collector raises its priority only if samples come with copies of stacks. */
	if (plan->stack_size && !raise_priority_limit())
		kept |= BIT(CAP_SYS_NICE);
	if (dir->ownership.group_reads && !join_group(dir->ownership.group))
		kept |= BIT(CAP_CHOWN);
	if (fstat(dir->fd, &top) == 0 && top.st_uid != geteuid())
		kept |= BIT(CAP_DAC_OVERRIDE);
	return kept & permitted;
}

int op_drop_privileges(const struct op_session_dir *dir, const struct op_plan *plan,
		       struct op_error *err)
{
	uint64_t kept = choose(dir, plan, op_permitted_capabilities());

	/* Even if the bounding set stays, no_new_privs keeps an exec from gaining capabilities. */
	for (int capability = 0; capability < 64; capability++) {
		if (!(kept & BIT(capability)))
			prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
	}
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || op_set_capabilities(kept, kept) < 0)
		return op_fail_os(err, errno,
				  "cannot give up the capabilities that it does not need");
	return 0;
}
