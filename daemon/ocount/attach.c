#include "daemon/ocount/attach.h"

#include "libutil/descriptors.h"
#include "libutil/table.h"
#include "libutil/units.h"

#define LONGEST_ATTACH OP_SECOND

enum { FEWEST_PASSES = 8, SPARE_DESCRIPTORS = 16 };

struct known_thread {
	uint64_t key;
};

struct attachment {
	struct op_counter_set *set;
	const struct op_pids *processes;
	OP_TABLE(struct known_thread) known;
};

int op_attach_site(struct op_counter_set *set, int id, size_t site_count, struct op_error *err)
{
	size_t counters = 0;

	if (op_counter_set_add(set, id, err) == 0)
		return 0;
	if (err->code != EMFILE)
		return -1;
	op_each (event, set->events)
		counters += event->setup.encodings.count;
	return op_fail(err,
		       "%zu %s need about %zu open files, and the hard limit is %ld; raise it "
		       "(ulimit -n), or count fewer events",
		       site_count, set->per_cpu ? "CPUs" : "threads",
		       site_count * counters + SPARE_DESCRIPTORS, sysconf(_SC_OPEN_MAX));
}

static int add_sites(struct op_counter_set *set, const int *ids, size_t count, struct op_error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (op_attach_site(set, ids[i], count, err) < 0)
			return -1;
	}
	return 0;
}

static void find_new_threads(struct attachment *attachment, struct op_pids *found)
{
	auto_vector struct op_pids threads = { 0 };

	op_each (process, attachment->processes)
		op_proc_list_threads("", *process, &threads);
	op_each (thread, &threads) {
		uint64_t key = (uint64_t)*thread;

		if (op_table_find(&attachment->known, &key))
			continue;
		op_table_get(&attachment->known, &key);
		op_vector_push(found, *thread);
	}
}

/* Closing a thread's counters also removes the copies that its new threads inherited. */
static int detach_from_those_that_ran(struct op_counter_set *set, struct op_pids *detached,
				      struct op_error *err)
{
	for (size_t i = set->sites.count; i-- > 0;) {
		struct op_counter_site *site = &set->sites.items[i];

		if (op_counter_site_read(site, err) < 0)
			return -1;
		if (!op_counter_site_enabled_ns(site))
			continue;
		op_vector_push(detached, site->id);
		op_counter_set_remove(set, site);
	}
	return 0;
}

/*
 * A thread that appears while we attach may or may not have inherited counters, and the kernel does
 * not say which. So reopen the counters of every thread that has run, and may thus be its parent,
 * and give the new thread its own. Repeat until a pass finds no new thread.
 */
static int attach_until_settled(struct attachment *attachment, struct op_notices *notices,
				struct op_error *err)
{
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + LONGEST_ATTACH;

	for (unsigned pass = 0;; pass++) {
		auto_vector struct op_pids pending = { 0 };

		find_new_threads(attachment, &pending);
		if (!pending.count)
			return 0;
		if (pass >= FEWEST_PASSES && op_clock_ns(CLOCK_MONOTONIC) > deadline) {
			op_notify(notices, OP_WARNING,
				  "threads start too fast to attach to them all, so %zu may be "
				  "missed; to miss none, start the program under ocount",
				  pending.count);
			return 0;
		}
		if (detach_from_those_that_ran(attachment->set, &pending, err) < 0)
			return -1;

		size_t thread_count = attachment->set->sites.count + pending.count;

		op_each (thread, &pending) {
			if (op_attach_site(attachment->set, *thread, thread_count, err) < 0 &&
			    err->code != ESRCH)
				return -1;
		}
	}
}

static int attach_to_processes(struct op_counter_set *set, const struct op_pids *processes,
			       struct op_notices *notices, struct op_error *err)
{
	struct attachment attachment = { .set = set, .processes = processes };
	int result = attach_until_settled(&attachment, notices, err);

	op_table_deinit(&attachment.known);
	if (result == 0 && !set->sites.count)
		return op_fail(err, "process %d ended before counting began", processes->items[0]);
	return result;
}

int op_attach_counters(struct op_counter_set *set, const struct op_event_list *events,
		       const struct op_count_target *target, pid_t command_pid,
		       struct op_notices *notices, struct op_error *err)
{
	op_allow_many_descriptors();
	set->events = events;
	switch (target->kind) {
	case OP_COUNT_COMMAND:
		set->inherits = true;
		set->start = OP_START_AT_EXEC;
		return op_counter_set_add(set, command_pid, err);
	case OP_COUNT_PROCESSES:
		set->inherits = true;
		return attach_to_processes(set, &target->tasks, notices, err);
	case OP_COUNT_THREADS:
		return add_sites(set, target->tasks.items, target->tasks.count, err);
	default:
		set->per_cpu = true;
		return add_sites(set, target->cpus.items, target->cpus.count, err);
	}
}
