#include "daemon/trigger/threads.h"

#include "daemon/host/live/proc.h"

static void report_failure(struct op_traced_threads *threads, const struct op_error *err)
{
	if (threads->is_set_up) {
		op_notify(threads->context.notices, OP_WARNING, "triggers may be missed: %s",
			  err->message);
	} else if (!threads->has_failed) {
		threads->has_failed = true;
		threads->failure = *err;
	}
}

static void measure(struct op_traced_threads *threads, struct op_traced_thread *thread, bool on)
{
	const struct op_thread_meter *meter = &threads->meter;
	struct op_error err;

	if (on == thread->is_measured)
		return;
	thread->is_measured = on;
	if (!on) {
		meter->stop(meter->context, thread->tid);
		return;
	}
	threads->outcome.measured_threads += !thread->was_measured;
	thread->was_measured = true;
	if (meter->start(meter->context, thread->tid, &err) < 0 && err.code != ESRCH)
		report_failure(threads, &err);
}

static bool is_in_region(const struct op_traced_thread *thread)
{
	return thread->region.phase == OP_IN_REGION;
}

static void update_measuring(struct op_traced_threads *threads, struct op_traced_thread *thread)
{
	measure(threads, thread, is_in_region(thread) || thread->follows_leader);
}

static void begin_watching(struct op_traced_threads *threads, struct op_traced_thread *thread)
{
	const struct op_sites *sites = &thread->space->sites;
	struct op_error err;

	threads->outcome.found_start |= sites->of_kind[OP_SITE_START].count;
	threads->outcome.found_stop |= sites->of_kind[OP_SITE_STOP].count || sites->until_return;
	if (!thread->space->is_loading && op_region_watch(&thread->region, thread->space, &err) < 0)
		report_failure(threads, &err);
	update_measuring(threads, thread);
}

static void leave_space(struct op_traced_threads *threads, struct op_traced_thread *thread)
{
	measure(threads, thread, false);
	if (thread->was_measured)
		threads->meter.forget(threads->meter.context, thread->tid);
	op_region_unwatch(&thread->region, thread->space);
	op_traced_space_release(op_take(&thread->space));
}

struct op_traced_thread *op_traced_thread_find(struct op_traced_threads *threads, pid_t tid)
{
	uint64_t key = (uint64_t)tid;
	struct op_thread_entry *entry = op_table_find(&threads->table, &key);

	return entry ? entry->thread : NULL;
}

struct op_traced_thread *op_traced_thread_get(struct op_traced_threads *threads, pid_t tid)
{
	uint64_t key = (uint64_t)tid;
	struct op_thread_entry *entry = op_table_get(&threads->table, &key);

	if (!entry->thread) {
		entry->thread = op_new(struct op_traced_thread);
		entry->thread->tid = tid;
		entry->thread->number = ++threads->latest_number;
	}
	return entry->thread;
}

void op_traced_thread_remove(struct op_traced_threads *threads, struct op_traced_thread *thread)
{
	if (!thread)
		return;

	uint64_t key = (uint64_t)thread->tid;
	struct op_thread_entry *entry = op_table_find(&threads->table, &key);

	leave_space(threads, thread);
	op_table_remove(&threads->table, entry);
	free(thread);
}

void op_traced_threads_deinit(struct op_traced_threads *threads)
{
	while (threads->table.count)
		op_traced_thread_remove(threads, threads->table.items[0].thread);
	op_table_deinit(&threads->table);
	op_code_files_deinit(&threads->context.files);
	op_detours_deinit(&threads->detours);
	op_words_deinit(&threads->outcome.programs);
}

/*
 * Returns the phase after a fork, clone or exec. With a start trigger, the thread has no region of
 * its own until it hits that. With only a stop trigger, it inherits the phase.
 */
static enum op_phase next_phase(const struct op_traced_threads *threads, enum op_phase inherited)
{
	return threads->context.triggers->start ? OP_BEFORE_REGION : inherited;
}

static void inherit_leader(struct op_traced_thread *child, struct op_traced_thread *parent)
{
	bool becomes_leader = !parent->follows_leader && is_in_region(parent);

	parent->has_followers |= becomes_leader;
	child->leader = becomes_leader ? parent->number : parent->leader;
	child->follows_leader = becomes_leader || parent->follows_leader;
}

void op_traced_thread_adopt(struct op_traced_threads *threads, struct op_traced_thread *child,
			    struct op_traced_thread *parent, bool shares_memory)
{
	struct op_error err;

	child->pid = op_proc_process_of("", child->tid);
	child->region.phase = next_phase(threads, parent ? parent->region.phase : OP_IN_REGION);
	threads->outcome.threads++;
	child->space = parent && shares_memory ? parent->space : op_traced_space_create();
	if (!parent)
		return;
	if (threads->context.triggers->start && child->pid == parent->pid)
		inherit_leader(child, parent);
	if (shares_memory)
		child->space->references++;
	else if (op_traced_space_fork(child->space, child->tid, parent->space, &err) < 0)
		report_failure(threads, &err);
	if (threads->is_over)
		op_breakpoints_remove_all(&child->space->breakpoints);
	else
		begin_watching(threads, child);
}

void op_traced_thread_exec(struct op_traced_threads *threads, pid_t former_tid, pid_t pid)
{
	struct op_traced_thread *former = op_traced_thread_get(threads, former_tid);
	enum op_phase phase = next_phase(threads, former->region.phase);
	bool was_measured = former->was_measured;
	struct op_error err;

	op_traced_thread_remove(threads, former);
	op_traced_thread_remove(threads, op_traced_thread_find(threads, pid));

	struct op_traced_thread *thread = op_traced_thread_get(threads, pid);

	thread->pid = pid;
	thread->region.phase = phase;
	thread->was_measured = was_measured;
	thread->space = op_traced_space_create();
	if (threads->is_over)
		return;
	if (op_traced_space_exec(thread->space, pid, !threads->is_set_up, &threads->context, &err) <
	    0)
		report_failure(threads, &err);
	begin_watching(threads, thread);
	threads->is_set_up |= !thread->space->is_command || !thread->space->is_loading;
}

static void follow_loader(struct op_traced_threads *threads, struct op_traced_thread *thread,
			  unsigned long address)
{
	struct op_traced_space *space = thread->space;
	struct op_error err;

	if (op_traced_space_follow_loader(space, thread->pid, address, &threads->context, &err) < 0)
		report_failure(threads, &err);
	if (space->is_loading)
		return;

	/* If the loader's hook was missed, constructors have run and may have started threads. */
	op_each (entry, &threads->table) {
		if (entry->thread->space == space)
			begin_watching(threads, entry->thread);
	}
	threads->is_set_up = true;
}

static void switch_followers(struct op_traced_threads *threads,
			     const struct op_traced_thread *leader)
{
	op_each (entry, &threads->table) {
		if (entry->thread->leader != leader->number)
			continue;
		entry->thread->follows_leader = is_in_region(leader);
		update_measuring(threads, entry->thread);
	}
}

static void follow_region(struct op_traced_threads *threads, struct op_traced_thread *thread,
			  const struct op_registers *registers)
{
	struct op_trigger_outcome *outcome = &threads->outcome;
	const char *program = thread->space->sites.program;
	bool was_inside = is_in_region(thread);
	struct op_error err;

	if (op_region_hit(&thread->region, thread->space, thread->tid, registers,
			  threads->context.triggers->repeat, &err) < 0)
		report_failure(threads, &err);

	bool is_inside = is_in_region(thread);

	if (is_inside == was_inside)
		return;
	*(is_inside ? &outcome->starts : &outcome->stops) += 1;
	if (is_inside && !op_words_contain(&outcome->programs, program))
		op_words_add(&outcome->programs, program);
	update_measuring(threads, thread);
	if (thread->has_followers)
		switch_followers(threads, thread);
}

void op_traced_thread_hit(struct op_traced_threads *threads, struct op_traced_thread *thread,
			  struct op_registers *registers)
{
	unsigned long address = op_arch_pc(registers);

	threads->outcome.hits++;
	if (!threads->is_over && thread->space->is_loading)
		follow_loader(threads, thread, address);
	if (!threads->is_over)
		follow_region(threads, thread, registers);
	if (!op_breakpoints_pass(&thread->space->breakpoints, address, thread->pid,
				 &threads->detours, registers))
		op_notify(
			threads->context.notices, OP_WARNING,
			"triggers may be missed: the instruction at 0x%lx cannot be run elsewhere, "
			"so its breakpoint had to be removed while it was still needed",
			address);
}

void op_traced_threads_end(struct op_traced_threads *threads)
{
	threads->is_over = true;
	op_each (entry, &threads->table)
		measure(threads, entry->thread, false);
	op_each (entry, &threads->table) {
		if (entry->thread->space)
			op_breakpoints_remove_all(&entry->thread->space->breakpoints);
	}
}
