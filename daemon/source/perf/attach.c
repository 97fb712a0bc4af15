/* Opens a plan's events on all threads of processes that are running already. */
#include "daemon/host/live/proc.h"
#include "daemon/source/perf/sampler.h"
#include "daemon/source/perf/sampler_private.h"

enum { MAX_ATTACH_PASSES = 16 };

struct attached_thread {
	uint64_t key;
};

struct attached_threads {
	OP_TABLE(struct attached_thread) table;
};

static bool is_named(const struct op_target *target, int32_t pid)
{
	return pid == target->pid ||
	       (target->other_pids && op_pids_contain(target->other_pids, pid));
}

static int attach_to_process(struct op_sampler *sampler, int32_t pid,
			     struct attached_threads *attached, struct op_error *err)
{
	auto_vector struct op_pids tids = { 0 };
	size_t events_before = sampler->events.count;
	size_t threads_before = attached->table.count;
	bool is_first_pass = !op_table_find(&attached->table, &(uint64_t){ (uint32_t)pid });

	op_proc_list_threads("", pid, &tids);
	op_each (tid, &tids) {
		uint64_t key = (uint32_t)*tid;

		if (op_table_find(&attached->table, &key))
			continue;
		op_table_get(&attached->table, &key);

		int code = op_sampler_open_on_thread(sampler, *tid);

		if (code && code != ESRCH)
			return op_sampler_fail_to_open(sampler, code, pid,
						       threads_before + tids.count, err);
	}
	if (is_first_pass && sampler->events.count == events_before &&
	    is_named(&sampler->plan->target, pid))
		return op_sampler_fail_to_open(sampler, ESRCH, pid, tids.count, err);
	return 0;
}

/* Inheritance covers only the threads that begin later: list them until no new one shows up. */
int op_sampler_open_on_processes(struct op_sampler *sampler, struct op_error *err)
{
	struct attached_threads attached = { 0 };
	int result = 0;

	for (int pass = 0; pass < MAX_ATTACH_PASSES && result == 0; pass++) {
		auto_vector struct op_pids pids = { 0 };
		size_t before = attached.table.count;

		op_plan_list_processes(sampler->plan, &pids);
		for (size_t i = 0; i < pids.count && result == 0; i++)
			result = attach_to_process(sampler, pids.items[i], &attached, err);
		if (attached.table.count == before)
			break;
		sampler->may_duplicate = pass > 0 || pids.count > 1;
	}
	op_table_deinit(&attached.table);
	return result;
}

/* The first process has had its trial events. */
int op_sampler_check_other_processes(const struct op_sampler *sampler, struct op_error *err)
{
	op_each (pid, sampler->plan->target.other_pids) {
		if (!op_proc_is_alive("", *pid, true))
			return op_sampler_fail_to_open(sampler, ESRCH, *pid, 1, err);
	}
	return 0;
}
