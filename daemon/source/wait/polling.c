/*
 * Wall time without BPF. The kernel counts each thread's time on a CPU and on a run queue, and the
 * rest is waiting. Every few milliseconds we poll each thread in /proc, and take the stack of one
 * that is blocked. So a wait is sampled in proportion to its length, and costs the thread nothing.
 */
#include <sys/prctl.h>

#include "daemon/common/clock.h"
#include "daemon/host/live/proc.h"
#include "daemon/source/wait/thread_poll.h"
#include "daemon/source/wait/wall_source.h"
#include "libutil/units.h"

/* Polls are this many sampling periods apart, or further if there are many threads. */
enum { PERIODS_BETWEEN_POLLS = 5 };
#define INTERVAL_FOR_EACH_THREAD OP_MILLISECOND

/* The rings are read again after this many threads. */
enum { THREADS_AT_ONCE = 64 };

struct thread {
	uint64_t key; /* its tid */
	int32_t pid;
	bool awaits_exec; /* it is the command, and still runs operf's code */
	uint64_t born;
	struct op_schedstat at_birth;

	/* As of the latest poll. */
	uint64_t seen_at;
	struct op_schedstat counts;
	enum op_thread_state state;
	uint64_t spent_ns[OP_THREAD_STATES];
	uint64_t unchanged_since; /* the first poll that found these counts */
	uint64_t sampled_ns; /* the waiting time that its samples stand for */
	uint64_t sampled_until;
	bool has_stack; /* a sample has given the stack of the wait that it is in */
};

struct exit {
	int32_t pid;
	uint64_t time;
};

struct polling_source {
	struct op_wall_source wall;
	struct op_notices *notices;
	OP_TABLE(struct thread) threads;

	/* Those of the last second, since a setuid exec also reports an exit. */
	OP_VECTOR(struct exit) exits;

	bool is_started;
	bool has_started_before;
	bool knows_threads;

	/* The current round of polls. It lasts until unvisited is empty. */
	struct op_pids unvisited;
	uint64_t round_at;
	uint64_t interval;
	bool is_census;
	bool is_last_census;

	/* The arguments of the current call of read_records. */
	op_record_handler *handle;
	void *context;
};

static const struct op_plan *plan_of(const struct polling_source *polling)
{
	return polling->wall.live->sampler.plan;
}

static struct op_record record_about(const struct thread *thread, enum op_record_kind kind)
{
	return (struct op_record){ .kind = kind,
				   .time = thread->seen_at,
				   .cpu = OP_NO_CPU,
				   .pid = thread->pid,
				   .tid = (int32_t)thread->key };
}

static void emit_sample(struct polling_source *polling, struct thread *thread,
			const struct op_thread_poll *polled)
{
	const struct op_blocked_stack *stack = &polled->stack;
	struct op_record record = record_about(thread, OP_RECORD_SAMPLE);
	struct op_off_cpu off_cpu = {
		.reason = polled->is_denied ? OP_REASON_UNKNOWN : op_reason_for(&polled->clues),
		.estimate_ns[OP_THREAD_WAITING] = polling->interval,
		.serial = thread->counts.serial,
		.first_argument = polled->first_argument,
		.thread_pointer = polled->thread_pointer,
		.lacks_stack = stack->has_run || !stack->registers.pc,
	};

	record.sample = (struct op_sample){
		.address = stack->registers.pc,
		.user_chain = { &stack->registers.pc, 1 },
		.registers = stack->registers.arch ? &stack->registers : NULL,
		.stack = stack->bytes.items,
		.stack_size = stack->has_run ? 0 : stack->bytes.count,
		.off_cpu = &off_cpu,
	};
	if (polled->is_denied)
		op_notify(
			polling->notices, OP_WARNING,
			"some threads may not be traced, so their waits have no stacks or reasons; "
			"run as root, or see kernel.yama.ptrace_scope");
	thread->has_stack = !stack->has_run;
	thread->sampled_ns += polling->interval;
	thread->sampled_until = thread->seen_at;
	polling->handle(polling->context, &record);
}

/*
 * The thread was blocked from the poll that took its stack until the latest poll, so that stretch
 * is exact. Polling can disturb a thread whose waits are very short, and then samples too few of
 * them. So waiting time that no sample accounts for is reported as lost, instead of being shared
 * among the other waits.
 */
static void emit_times(struct polling_source *polling, struct thread *thread, bool is_last)
{
	struct op_record record = record_about(thread, OP_RECORD_THREAD_TIMES);
	struct op_thread_times times = { .complete_until = thread->seen_at, .is_last = is_last };

	memcpy(times.spent_ns, thread->spent_ns, sizeof(times.spent_ns));
	if (thread->has_stack) {
		times.serial = thread->counts.serial;
		times.open[OP_THREAD_WAITING] =
			(struct op_stretch){ thread->unchanged_since, thread->seen_at };
		thread->sampled_ns += thread->seen_at - thread->sampled_until;
		thread->sampled_until = thread->seen_at;
	}
	times.lost_ns[OP_THREAD_WAITING] =
		times.spent_ns[OP_THREAD_WAITING] -
		OP_MIN(times.spent_ns[OP_THREAD_WAITING], thread->sampled_ns);
	record.times = &times;
	polling->handle(polling->context, &record);
}

/*
 * The kernel's counts are current only while the thread is blocked, so only then can the rest of
 * its time be called waiting. A runnable thread is taken to have been in a run queue since its
 * counts last changed.
 */
static void update_times(struct thread *thread)
{
	uint64_t *spent = thread->spent_ns;
	uint64_t passed = thread->seen_at - thread->born;

	spent[OP_THREAD_RUNNING] = thread->counts.running_ns - thread->at_birth.running_ns;
	spent[OP_THREAD_RUNNABLE] = thread->counts.runnable_ns - thread->at_birth.runnable_ns;
	if (thread->state == OP_THREAD_WAITING)
		spent[OP_THREAD_WAITING] =
			passed -
			OP_MIN(passed, spent[OP_THREAD_RUNNING] + spent[OP_THREAD_RUNNABLE]);
	else if (thread->state == OP_THREAD_RUNNABLE)
		spent[OP_THREAD_RUNNABLE] += thread->seen_at - thread->unchanged_since;
}

static void find_state(struct polling_source *polling, struct thread *thread, bool has_run)
{
	struct op_thread_poll *polled =
		op_thread_poll_take(thread->pid, (int32_t)thread->key, thread->counts.serial,
				    plan_of(polling)->stack_size);

	/* If reading its state blocks, the thread is blocked too. */
	if (!polled) {
		thread->state = OP_THREAD_WAITING;
		return;
	}
	if (polled->is_blocked) {
		thread->state = OP_THREAD_WAITING;
		thread->unchanged_since = thread->seen_at;
		emit_sample(polling, thread, polled);
	} else {
		thread->state = has_run ? OP_THREAD_RUNNING : OP_THREAD_RUNNABLE;
	}
	op_thread_poll_destroy(polled);
}

/*
 * We cannot see what a thread did after its last poll, so assume that it stayed in the same state.
 */
static void end_account(struct polling_source *polling, struct thread *thread, uint64_t now)
{
	uint64_t *spent = thread->spent_ns;
	uint64_t explained =
		spent[OP_THREAD_RUNNING] + spent[OP_THREAD_RUNNABLE] + spent[OP_THREAD_WAITING];
	uint64_t passed = thread->seen_at - thread->born;

	if (!polling->is_started || thread->awaits_exec)
		return;
	spent[spent[OP_THREAD_WAITING] ? OP_THREAD_WAITING : OP_THREAD_RUNNABLE] +=
		passed - OP_MIN(passed, explained);
	now = OP_MAX(now, thread->seen_at);
	spent[thread->state] += now - thread->seen_at;
	thread->seen_at = now;
	emit_times(polling, thread, true);
}

static void poll_thread(struct polling_source *polling, struct thread *thread)
{
	struct op_schedstat counts;

	/* If it is gone, its exit or exec record will end its account. */
	if (thread->awaits_exec || !op_read_schedstat(thread->pid, (int32_t)thread->key, &counts))
		return;

	bool has_run = memcmp(&counts, &thread->counts, sizeof(counts)) != 0;

	if (has_run && thread->has_stack)
		emit_times(polling, thread, false);
	thread->seen_at = op_record_clock();
	if (has_run) {
		thread->counts = counts;
		thread->unchanged_since = thread->seen_at;
		thread->has_stack = false;
	}
	if (!thread->has_stack)
		find_state(polling, thread, has_run);
	update_times(thread);
	if (polling->is_last_census)
		end_account(polling, thread, thread->seen_at);
	else if (polling->is_census)
		emit_times(polling, thread, false);
}

static struct thread *find_thread(const struct polling_source *polling, int32_t tid)
{
	return op_table_find(&polling->threads, &(uint64_t){ (uint32_t)tid });
}

static void restart_account(struct thread *thread, uint64_t now, bool is_new)
{
	*thread = (struct thread){ thread->key, thread->pid, thread->awaits_exec, .born = now,
				   .seen_at = now };
	if (!is_new)
		op_read_schedstat(thread->pid, (int32_t)thread->key, &thread->at_birth);
}

static struct thread *add_thread(struct polling_source *polling, int32_t pid, int32_t tid,
				 uint64_t now, bool is_new)
{
	struct thread *thread = op_table_get(&polling->threads, &(uint64_t){ (uint32_t)tid });

	if (!thread->pid) {
		thread->pid = pid;
		restart_account(thread, now, is_new);
	}
	return thread;
}

static void add_processes(struct polling_source *polling, const struct op_pids *pids)
{
	op_each (pid, pids) {
		auto_vector struct op_pids tids = { 0 };

		op_proc_list_threads("", *pid, &tids);
		op_each (tid, &tids) {
			if (op_proc_is_alive("", *tid, false))
				add_thread(polling, *pid, *tid, op_record_clock(), false);
		}
	}
}

/* Finds the threads that began, and drops those that ended, while task records were missing. */
static void list_threads(struct polling_source *polling)
{
	auto_vector struct op_pids pids = { 0 };

	for (size_t i = polling->threads.count; i-- > 0;) {
		struct thread *thread = &polling->threads.items[i];

		if ((int32_t)thread->key == thread->pid)
			op_vector_push(&pids, thread->pid);
		if (op_proc_is_alive("", (int32_t)thread->key, false))
			continue;
		end_account(polling, thread, thread->seen_at);
		op_table_remove(&polling->threads, thread);
	}
	if (plan_of(polling)->target.kind == OP_TARGET_SYSTEM) {
		pids.count = 0;
		op_proc_list_processes("", &pids);
	} else {
		op_proc_add_descendants("", &pids, plan_of(polling)->children_from);
	}
	add_processes(polling, &pids);
}

/* With whole CPUs, task records come from other programs too. */
static bool is_in_target(const struct polling_source *polling, int32_t pid)
{
	if (!polling->wall.source.has_outsiders || find_thread(polling, pid))
		return true;
	op_each (thread, &polling->threads) {
		if (thread->pid == pid)
			return true;
	}
	op_each (exit, &polling->exits) {
		if (exit->pid == pid)
			return true;
	}
	return false;
}

/* Drops old exits, and that of a process whose pid this fork reuses. */
static void forget_exits(struct polling_source *polling, const struct op_record *fork)
{
	size_t kept = 0;

	op_each (exit, &polling->exits) {
		if (exit->pid != fork->tid && exit->time + OP_SECOND > fork->time)
			polling->exits.items[kept++] = *exit;
	}
	polling->exits.count = kept;
}

/* A thread that calls exec takes over the first thread's tid, and no exit comes for its own. */
static void end_other_threads(struct polling_source *polling, const struct op_record *exec)
{
	for (size_t i = polling->threads.count; i-- > 0;) {
		struct thread *thread = &polling->threads.items[i];

		if (thread->pid != exec->pid)
			continue;
		end_account(polling, thread, exec->time);
		op_table_remove(&polling->threads, thread);
	}
}

static void follow_thread(struct polling_source *polling, const struct op_record *record)
{
	struct thread *thread = find_thread(polling, record->tid);

	if (record->kind == OP_RECORD_FORK)
		forget_exits(polling, record);
	if (record->kind == OP_RECORD_FORK && is_in_target(polling, record->parent.pid)) {
		add_thread(polling, record->pid, record->tid, record->time, true);
	} else if (record->kind == OP_RECORD_EXIT && thread) {
		op_vector_push(&polling->exits, ((struct exit){ record->pid, record->time }));
		end_account(polling, thread, record->time);
		op_table_remove(&polling->threads, thread);
	} else if (record->kind == OP_RECORD_EXEC && !thread &&
		   is_in_target(polling, record->pid)) {
		end_other_threads(polling, record);
		add_thread(polling, record->pid, record->tid, op_record_clock(), false);
	} else if (record->kind == OP_RECORD_EXEC && thread && thread->awaits_exec) {
		thread->awaits_exec = false;
		thread->born = thread->seen_at = OP_MAX(record->time, thread->born);
	}
}

static void pass_on(void *context, const struct op_record *record)
{
	struct polling_source *polling = context;
	bool is_of_thread = record->pid > 0 && record->tid > 0;

	if (record->kind == OP_RECORD_GAP)
		polling->knows_threads = false;
	if (record->kind == OP_RECORD_SAMPLE && !(polling->is_started && is_of_thread))
		return;
	polling->handle(polling->context, record);
	if (is_of_thread && record->kind != OP_RECORD_SAMPLE)
		follow_thread(polling, record);
}

static void begin_round(struct polling_source *polling)
{
	uint64_t period = plan_of(polling)->events.items[0].period;

	polling->round_at = op_record_clock();
	polling->interval = OP_MAX(PERIODS_BETWEEN_POLLS * period,
				   polling->threads.count * INTERVAL_FOR_EACH_THREAD);
	polling->wall.read_at = 0;
	polling->unvisited.count = 0;
	op_each (thread, &polling->threads)
		op_vector_push(&polling->unvisited, (int32_t)thread->key);
}

/* The interval has random jitter, so that polls cannot run in lockstep with the program. */
static void end_round(struct polling_source *polling)
{
	const struct op_record end = { .kind = OP_RECORD_CENSUS_END,
				       .time = op_record_clock(),
				       .census_began_at = polling->round_at };
	uint64_t jitter =
		op_hash_key(&end.time, sizeof(end.time)) % 1024 * polling->interval / 1024;

	if (polling->is_census)
		polling->handle(polling->context, &end);
	polling->is_started &= !polling->is_last_census;
	polling->is_census = false;
	polling->is_last_census = false;
	polling->wall.read_at = polling->is_started ?
					polling->round_at + polling->interval / 2 + jitter :
					OP_NO_DEADLINE;
}

static uint64_t read_records(struct op_source *source, op_record_handler *handle, void *context)
{
	struct polling_source *polling = (struct polling_source *)source;
	struct op_source *live = &polling->wall.live->source;

	polling->handle = handle;
	polling->context = context;

	uint64_t reached = live->read(live, pass_on, polling);

	if (!source->may_continue_census || reached < polling->wall.read_at)
		return reached;
	if (!polling->knows_threads)
		list_threads(polling);
	polling->knows_threads = true;
	if (!polling->unvisited.count && polling->is_started)
		begin_round(polling);
	for (int i = 0; i < THREADS_AT_ONCE && polling->unvisited.count; i++) {
		struct thread *thread =
			find_thread(polling, polling->unvisited.items[--polling->unvisited.count]);

		if (thread)
			poll_thread(polling, thread);
	}
	if (!polling->unvisited.count)
		end_round(polling);
	return reached;
}

static void begin_census(struct op_source *source, bool is_last)
{
	struct polling_source *polling = (struct polling_source *)source;

	polling->is_census = true;
	polling->is_last_census = is_last;
	polling->unvisited.count = 0;
	polling->round_at = op_record_clock();
	polling->wall.read_at = 0;
}

static void start(struct op_wall_source *wall, const struct op_pids *pids)
{
	struct polling_source *polling = (struct polling_source *)wall;

	if (plan_of(polling)->target.kind == OP_TARGET_PROCESS && !polling->has_started_before)
		add_processes(polling, pids);
	op_each (thread, &polling->threads)
		restart_account(thread, op_record_clock(), false);
	polling->knows_threads = plan_of(polling)->target.kind != OP_TARGET_SYSTEM;
	polling->is_started = true;
	polling->has_started_before = true;
	wall->read_at = 0;
}

static void destroy(struct op_wall_source *wall)
{
	auto_free struct polling_source *polling = (struct polling_source *)wall;

	op_table_deinit(&polling->threads);
	op_vector_deinit(&polling->exits);
	op_vector_deinit(&polling->unvisited);
}

struct op_wall_source *op_polling_source_create(struct op_live_source *live,
						struct op_notices *notices, struct op_error *err)
{
	const struct op_target *target = &live->sampler.plan->target;
	struct op_schedstat own;

	/* A kernel that keeps no such counts shows zeros. */
	if (!op_read_schedstat(getpid(), getpid(), &own) || own.serial == 1) {
		op_error_set(err, 0, "--wall needs a kernel built with CONFIG_SCHED_INFO");
		return NULL;
	}

	struct polling_source *polling = op_new(struct polling_source);
	struct op_wall_source *wall = &polling->wall;

	*wall = (struct op_wall_source){ live->source, live, start, destroy, OP_NO_DEADLINE };
	wall->source.read = read_records;
	wall->source.event_time = NULL;
	wall->source.begin_census = begin_census;
	polling->notices = notices;

	/*
	 * With timer slack, our timer would fire together with the target's, just as its sleeps
	 * end.
	 */
	prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
	if (target->kind == OP_TARGET_COMMAND)
		add_thread(polling, target->pid, target->pid, 0, true)->awaits_exec = true;
	return wall;
}
