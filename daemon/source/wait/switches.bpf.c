/*
 * Follows the target's threads through the scheduler, in the kernel.
 *
 * Every switch only updates the thread's account. A stretch (one interval off the CPU) is sampled
 * when it ends, since only then is its length known, and the thread's stack is still what it was.
 * The census reports every account, with the registers of threads that are in the middle of a long
 * stretch.
 */

/* Before Linux 6.0, a program for arm64 cannot have both tail calls and ordinary ones. */
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

#include "daemon/source/wait/task_facts.h"

/* Only a program under the kernel's licence may read tasks, so this one is GPL-2.0-or-later. */
char licence_name[] SEC("license") = "GPL";

/*
 * A pool adds up a thread's short stretches in one state. A stretch is sampled when it takes the
 * sum past the next mark, so its chance of being sampled is proportional to its length.
 */
struct pool {
	__u64 sum;
	__u64 mark;
	__u64 step; /* the distance from the previous mark */
};

struct account {
	__u64 born; /* when the recording of the thread began */
	__u64 runtime_at_birth;
	__u64 waited; /* in the waits that have ended */
	__u64 lost_ns[OP_BPF_STATES];
	struct pool pools[OP_BPF_STATES];

	/* The current stretch off the CPU. */
	__u64 left_at;
	__u64 woken_at; /* or 0; it may be before left_at, if the wakeup overtook the switch */
	__u32 state; /* in which it left the CPU */
	__u32 wait_flags;

	__s32 pid;
	__s32 tid; /* 0 while it is not in the target */
	__u64 cgroups; /* the address of its css_set, which changes when it is moved */
	__u64 active_in; /* the time of the census after which it was last counted as active */

	/* The census sets these. */
	__u64 runtime_at_census;
	__u64 earned_threshold; /* or 0 */
	__u64 reported_serial; /* of the last stretch whose stack a census reported */
};

struct sample {
	struct op_bpf_message message;
	__u64 chain[OP_BPF_LONGEST_CHAIN];
	__u64 registers[OP_BPF_REGISTERS];

	/* Only in the buffer FOR_STRETCH. */
	__u64 incoming; /* the task that on_switch last saw come onto this CPU */
	bool is_ready; /* the message is that task's, and is to be sent */
};

/* These programs can interrupt each other, so each has its own scratch buffer. */
enum { FOR_STRETCH, FOR_WAKER, FOR_CENSUS, SCRATCH_COUNT };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct op_bpf_settings);
} settings_map SEC(".maps");

/* Each thread that may be in the target has an account, and so do the tasks that it creates. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct account);
} accounts SEC(".maps");

/* The pids of the processes that were in the target from the start. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, __s32);
	__type(value, __u8);
} first_processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_COUNT);
	__type(key, __u32);
	__type(value, struct sample);
} scratch SEC(".maps");

/* The first one's events add the current thread's user registers and stack to each message. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(int));
	__uint(value_size, sizeof(int));
} stack_outputs SEC(".maps"), times_outputs SEC(".maps");

/* Each holds one of the programs of capture/scripts.bpf.c, once a script has been found. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} wait_scripts SEC(".maps"), wakeup_scripts SEC(".maps");

static struct op_bpf_settings *get_settings(void)
{
	return bpf_map_lookup_elem(&settings_map, &(__u32){ 0 });
}

static struct sample *get_scratch(__u32 number)
{
	return bpf_map_lookup_elem(&scratch, &number);
}

static struct sample *clear_scratch(__u32 number, enum op_bpf_message_kind kind)
{
	struct sample *sample = get_scratch(number);

	if (sample)
		sample->message = (struct op_bpf_message){ .kind = kind };
	return sample;
}

static struct account *find_account(struct task_struct *task)
{
	return bpf_task_storage_get(&accounts, task, NULL, 0);
}

static bool is_recorded(const struct op_bpf_settings *settings, const struct account *account)
{
	return account && account->tid && account->born >= settings->started_at;
}

static __u64 min_of(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __u64 max_of(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __u32 wait_flags_of(struct task_struct *task)
{
	return (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? OP_BPF_IN_IO_WAIT : 0) |
	       (task->__state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ? OP_BPF_IS_STOPPED : 0);
}

static __u32 state_of(const struct task_struct *task)
{
	if (is_on_cpu(task))
		return OP_BPF_RUNNING;
	return task->__state == TASK_RUNNING ? OP_BPF_RUNNABLE : OP_BPF_WAITING;
}

static void restart_account(const struct op_bpf_settings *settings, struct account *account,
			    struct task_struct *task)
{
	__u64 now = bpf_ktime_get_ns();
	bool is_inside = !settings->cgroup || is_within_cgroup(task, settings->cgroup);
	const struct pool first = { .mark = settings->period / 16, .step = settings->period / 16 };

	__builtin_memset(account, 0, sizeof(*account));
	account->runtime_at_birth = task->se.sum_exec_runtime;
	account->runtime_at_census = account->runtime_at_birth;
	account->pools[OP_BPF_RUNNABLE] = first;
	account->pools[OP_BPF_WAITING] = first;
	account->left_at = now;
	account->state = state_of(task);
	account->wait_flags = wait_flags_of(task);
	account->cgroups = (__u64)BPF_CORE_READ(task, cgroups);
	account->pid = visible_id(settings, BPF_CORE_READ(task, group_leader));
	account->tid = is_inside ? visible_id(settings, task) : 0;
	account->born = now;
}

static struct account *open_account(struct op_bpf_settings *settings, struct task_struct *task)
{
	struct account *account =
		bpf_task_storage_get(&accounts, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (account)
		restart_account(settings, account, task);
	else
		__sync_fetch_and_add(&settings->refused_accounts, 1);
	return account;
}

/*
 * A stretch of at least this length is always sampled, and shorter ones about once in twice that
 * time. It grows with the number of active threads, so that all of them together give at most half
 * as many samples as one busy CPU does. A thread that uses much CPU time gets a lower threshold.
 */
static __u64 threshold_of(const struct op_bpf_settings *settings, const struct account *account)
{
	__u64 threads =
		max_of(max_of(settings->active_threads, settings->earlier_active_threads), 1);
	__u64 shared = 2 * threads * settings->period;

	return account->earned_threshold ? min_of(account->earned_threshold, shared) : shared;
}

/* Returns the time that the stretch's sample stands for, or 0 if it is not to be sampled. */
static __u64 add_to_pool(struct pool *pool, __u64 length, __u64 threshold)
{
	__u64 estimate = pool->step;

	pool->sum += length;
	if (pool->sum < pool->mark)
		return 0;

	/*
	 * Steps start small. They are random, so that they cannot run in lockstep with the program.
	 */
	__u64 shortest = min_of(threshold, 2 * pool->sum);

	pool->step = shortest + (shortest * (bpf_get_prandom_u32() & 0x3ff) >> 9);
	if (pool->mark + pool->step <= pool->sum) {
		estimate += pool->sum - pool->mark;
		pool->mark = pool->sum;
	}
	pool->mark += pool->step;
	return estimate;
}

static __u64 serial_of(const struct task_struct *task)
{
	return task->sched_info.pcount + 1;
}

static void take_kernel_chain(struct sample *sample, long bytes)
{
	sample->message.chain_length = bytes > 0 ? bytes / sizeof(*sample->chain) : 0;
}

static void describe_wait(struct sample *sample, const struct account *account,
			  struct task_struct *task)
{
	sample->message.flags |= account->wait_flags;
	describe_call(&sample->message, task);
}

/* The task is not on a CPU. The kernel leaves the scheduler's own frames out of its chain. */
static void take_blocked_chain(struct sample *sample, struct task_struct *task)
{
	take_kernel_chain(sample,
			  bpf_get_task_stack(task, sample->chain, sizeof(sample->chain), 0));
}

static __u64 size_with_chain(const struct sample *sample)
{
	__u64 length = sample->message.chain_length;

	/* The verifier has to see the bound on the very value that is used. */
	barrier_var(length);
	return sizeof(sample->message) +
	       (length < OP_BPF_LONGEST_CHAIN ? length : OP_BPF_LONGEST_CHAIN) *
		       sizeof(*sample->chain);
}

/* When a thread that is off the CPU became runnable, or 0 if no wakeup has been seen. */
static __u64 runnable_since(const struct account *account, bool is_awake)
{
	__u64 left_at = account->left_at;
	__u64 woken_at = account->woken_at;

	if (account->state == OP_BPF_RUNNABLE)
		return left_at;
	if (woken_at >= left_at)
		return woken_at;
	return woken_at && is_awake ? left_at : 0;
}

/*
 * Running time is the kernel's own count. Whatever is neither that nor waiting is runnable, which
 * includes the time that a hypervisor steals.
 */
static void describe_times(struct op_bpf_message *message, const struct account *account,
			   const struct task_struct *task)
{
	__u64 waited = account->waited;
	__u32 state = account->state;
	__u64 left_at = account->left_at;
	__u64 woken_at = runnable_since(account, task->__state == TASK_RUNNING);
	__u64 now = bpf_ktime_get_ns();
	__u64 running = task->se.sum_exec_runtime - account->runtime_at_birth;

	if (state != OP_BPF_RUNNING && !woken_at) {
		message->stretches[OP_BPF_WAITING] = (struct op_bpf_stretch){ left_at, now };
		waited += now - left_at;
	} else if (state != OP_BPF_RUNNING) {
		woken_at = max_of(woken_at, left_at);
		message->stretches[OP_BPF_WAITING] = (struct op_bpf_stretch){ left_at, woken_at };
		message->stretches[OP_BPF_RUNNABLE] = (struct op_bpf_stretch){ woken_at, now };
		waited += woken_at - left_at;
	}
	message->pid = account->pid;
	message->tid = account->tid;
	message->time = now;
	message->cgroup = cgroup_id(perf_cgroup(task));
	message->spent_ns[OP_BPF_RUNNING] = running;
	message->spent_ns[OP_BPF_WAITING] = waited;
	message->spent_ns[OP_BPF_RUNNABLE] =
		now - account->born - min_of(now - account->born, running + waited);
	__builtin_memcpy(message->lost_ns, account->lost_ns, sizeof(message->lost_ns));
}

static void send_times(void *context, const struct account *account, const struct task_struct *task,
		       __u32 flags)
{
	struct op_bpf_message message = { .kind = OP_BPF_TIMES, .flags = flags };

	describe_times(&message, account, task);
	bpf_perf_event_output(context, &times_outputs, BPF_F_CURRENT_CPU, &message,
			      sizeof(message));
}

/* Whether the thread has been moved into the target's cgroup, or out of it. */
static bool has_crossed_cgroup(const struct op_bpf_settings *settings, struct account *account,
			       const struct task_struct *task)
{
	if (!settings->cgroup || account->born < settings->started_at)
		return false;

	__u64 cgroups = (__u64)BPF_CORE_READ(task, cgroups);

	if (cgroups == account->cgroups)
		return false;
	account->cgroups = cgroups;
	return is_within_cgroup(task, settings->cgroup) != (account->tid != 0);
}

/* The task is the current one. */
static void close_and_restart_account(void *context, const struct op_bpf_settings *settings,
				      struct account *account, struct task_struct *task)
{
	if (is_recorded(settings, account))
		send_times(context, account, task, OP_BPF_IS_LAST);
	restart_account(settings, account, task);
}

static void switch_out(void *context, const struct op_bpf_settings *settings,
		       struct task_struct *task, bool is_preempted, __u64 *now)
{
	struct account *account = find_account(task);

	if (account && has_crossed_cgroup(settings, account, task))
		close_and_restart_account(context, settings, account, task);
	if (!is_recorded(settings, account))
		return;
	if (task->__state == TASK_DEAD && !is_preempted) {
		send_times(context, account, task, OP_BPF_IS_LAST);
		account->tid = 0;
		return;
	}

	bool waits = !is_preempted && task->__state != TASK_RUNNING;

	*now = bpf_ktime_get_ns();
	account->left_at = *now;
	account->wait_flags = waits ? wait_flags_of(task) : 0;
	account->state = waits ? OP_BPF_WAITING : OP_BPF_RUNNABLE;
}

/* What the part of a stretch in one state contributes to its sample. */
struct verdict {
	struct op_bpf_stretch exact;
	__u64 estimate;
};

static struct verdict judge(struct pool *pool, struct op_bpf_stretch part, __u64 threshold,
			    bool was_reported)
{
	__u64 length = part.until - part.from;

	if (!length)
		return (struct verdict){ 0 };
	if (was_reported || length >= threshold)
		return (struct verdict){ .exact = part };
	return (struct verdict){ .estimate = add_to_pool(pool, length, threshold) };
}

/* Ends the task's stretch, which has this serial. Returns true if it is sampled. */
static bool switch_in(struct op_bpf_settings *settings, struct sample *sample,
		      struct task_struct *task, __u64 serial, __u64 now)
{
	struct account *account = find_account(task);

	if (!is_recorded(settings, account))
		return false;
	if (account->state == OP_BPF_RUNNING) {
		account->woken_at = 0;
		return false;
	}

	__u64 woken_at = runnable_since(account, true);

	now = max_of(now ?: bpf_ktime_get_ns(), max_of(woken_at, account->left_at));
	woken_at = woken_at ?: now;
	if (account->active_in != settings->census_at) {
		account->active_in = settings->census_at;
		__sync_fetch_and_add(&settings->active_threads, 1);
	}

	__u64 threshold = threshold_of(settings, account);
	bool was_reported = account->reported_serial == serial;
	struct verdict waiting = judge(&account->pools[OP_BPF_WAITING],
				       (struct op_bpf_stretch){ account->left_at, woken_at },
				       threshold, was_reported);
	struct verdict runnable =
		judge(&account->pools[OP_BPF_RUNNABLE], (struct op_bpf_stretch){ woken_at, now },
		      threshold, was_reported);

	/* Set the state first, so that a census on another CPU never counts the wait twice. */
	account->state = OP_BPF_RUNNING;
	barrier();
	account->waited += woken_at - account->left_at;
	account->woken_at = 0;
	if (!(waiting.exact.until | waiting.estimate | runnable.exact.until | runnable.estimate))
		return false;
	sample->message = (struct op_bpf_message){ .kind = OP_BPF_STRETCH };
	sample->message.pid = account->pid;
	sample->message.tid = account->tid;
	sample->message.stretches[OP_BPF_WAITING] = waiting.exact;
	sample->message.stretches[OP_BPF_RUNNABLE] = runnable.exact;
	sample->message.estimate_ns[OP_BPF_WAITING] = waiting.estimate;
	sample->message.estimate_ns[OP_BPF_RUNNABLE] = runnable.estimate;
	describe_wait(sample, account, task);
	return true;
}

/* Each tracepoint's program gets the tracepoint's arguments as an array. */
#define TASK_ARGUMENT(number) \
	((struct task_struct *)arguments[number]) // NOLINT(performance-no-int-to-ptr)

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct op_bpf_settings *settings = get_settings();
	struct sample *sample = get_scratch(FOR_STRETCH);
	struct task_struct *next = TASK_ARGUMENT(2);
	__u64 now = 0;

	if (!settings || !sample)
		return 0;
	sample->incoming = (__u64)next;
	if (settings->started_at == (__u64)-1)
		return 0;
	switch_out(arguments, settings, TASK_ARGUMENT(1), (__u8)arguments[0], &now);
	if (settings->misses_switches_in) {
		sample->incoming = 0;
		return 0;
	}
	sample->is_ready = switch_in(settings, sample, next, serial_of(next), now);
	if (sample->is_ready)
		take_blocked_chain(sample, next);
	return 0;
}

/*
 * Some kernels do not run on_switch at every switch, and do not count the misses. The stretch then
 * ends here. Its sample has no kernel frames, since the task has already left the innermost ones.
 */
static void make_up_for_missed_switch(struct sample *sample, struct task_struct *task)
{
	struct op_bpf_settings *settings = get_settings();

	sample->incoming = (__u64)task;
	sample->is_ready = settings && switch_in(settings, sample, task, serial_of(task) - 1, 0);
}

/* The thread's memory can be read only once the switch to it is complete. */
static void send_stretch(void *context)
{
	struct sample *sample = get_scratch(FOR_STRETCH);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!sample)
		return;
	if (sample->incoming != (__u64)task)
		make_up_for_missed_switch(sample, task);
	if (!sample->is_ready)
		return;
	sample->is_ready = false;
	if (!bpf_perf_event_output(context, &stack_outputs, BPF_F_CURRENT_CPU, sample,
				   size_with_chain(sample))) {
		bpf_tail_call(context, &wait_scripts, 0);
		return;
	}

	struct account *account = find_account(task);
	const struct op_bpf_message *lost = &sample->message;

	for (int state = OP_BPF_RUNNABLE; account && state <= OP_BPF_WAITING; state++)
		account->lost_ns[state] += lost->stretches[state].until -
					   lost->stretches[state].from + lost->estimate_ns[state];
}

/* One of these two is used. The tracepoint came with Linux 6.16. */
SEC("tp_btf/sched_exit_tp")
int after_switch(void *context)
{
	send_stretch(context);
	return 0;
}

SEC("kprobe")
int after_switch_probe(void *context)
{
	send_stretch(context);
	return 0;
}

static bool will_be_sampled(const struct op_bpf_settings *settings, const struct account *account,
			    const struct task_struct *task)
{
	const struct pool *pool = &account->pools[OP_BPF_WAITING];
	__u64 length = account->woken_at - account->left_at;

	return length >= threshold_of(settings, account) || pool->sum + length >= pool->mark ||
	       account->reported_serial == serial_of(task);
}

/* This runs in the waker. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	const struct op_bpf_settings *settings = get_settings();

	if (!settings || settings->started_at == (__u64)-1)
		return 0;

	struct account *woken = find_account(TASK_ARGUMENT(0));

	if (!is_recorded(settings, woken))
		return 0;
	woken->woken_at = bpf_ktime_get_ns();
	if (woken->state != OP_BPF_WAITING || woken->woken_at < woken->left_at ||
	    !will_be_sampled(settings, woken, TASK_ARGUMENT(0)))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	const struct account *waker = find_account(task);
	struct sample *sample = clear_scratch(FOR_WAKER, OP_BPF_WAKER);

	if (!sample)
		return 0;
	sample->message.woken_tid = woken->tid;
	if (is_recorded(settings, waker)) {
		sample->message.pid = waker->pid;
		sample->message.tid = waker->tid;
	} else {
		sample->message.flags = OP_BPF_IS_OUTSIDER;
		bpf_get_current_comm(sample->message.comm, sizeof(sample->message.comm));
	}
	take_kernel_chain(sample,
			  bpf_get_stack(arguments, sample->chain, sizeof(sample->chain), 0));
	bpf_perf_event_output(arguments, &stack_outputs, BPF_F_CURRENT_CPU, sample,
			      size_with_chain(sample));
	if (sample->message.tid)
		bpf_tail_call(arguments, &wakeup_scripts, 0);
	return 0;
}

static bool belongs_to_target(const struct op_bpf_settings *settings, struct task_struct *task)
{
	__s32 pid = visible_id(settings, BPF_CORE_READ(task, group_leader));

	return settings->is_whole_system || bpf_map_lookup_elem(&first_processes, &pid);
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct op_bpf_settings *settings = get_settings();

	if (!settings ||
	    !(find_account(TASK_ARGUMENT(0)) || belongs_to_target(settings, TASK_ARGUMENT(0))))
		return 0;

	struct account *child = open_account(settings, TASK_ARGUMENT(1));

	if (child) {
		child->state = OP_BPF_RUNNABLE;
		child->wait_flags = 0;
	}
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct op_bpf_settings *settings = get_settings();
	struct task_struct *task = TASK_ARGUMENT(0);
	struct account *account = find_account(task);

	if (!settings)
		return 0;

	/* A thread that calls exec takes over the first thread's tid. */
	if (account &&
	    (task->pid != (__s32)arguments[1] || has_crossed_cgroup(settings, account, task))) {
		close_and_restart_account(arguments, settings, account, task);
	} else if (settings->command && visible_id(settings, task) == (__s32)settings->command) {
		settings->command = 0;
		open_account(settings, task);
	}
	return 0;
}

/*
 * The final times are sent at the last switch, but the recording may end before that. Send them now
 * too.
 */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
	const struct op_bpf_settings *settings = get_settings();
	const struct account *account = find_account(TASK_ARGUMENT(0));

	if (settings && is_recorded(settings, account))
		send_times(arguments, account, TASK_ARGUMENT(0), 0);
	return 0;
}

/*
 * Allows one off-CPU sample for every four periods of CPU time, which keeps the overhead in
 * proportion.
 */
static void update_earned_threshold(const struct op_bpf_settings *settings, struct account *account,
				    const struct task_struct *task)
{
	__u64 ran = task->se.sum_exec_runtime - account->runtime_at_census;
	__u64 passed = bpf_ktime_get_ns() - max_of(settings->previous_census_at, account->born);

	account->runtime_at_census += ran;
	account->earned_threshold = ran ? 4 * settings->period * max_of(passed / ran, 1) : 0;
}

/*
 * Whether the census must take the stack of an ongoing wait. A short wait is skipped, since it may
 * still be sampled when it ends.
 */
static bool needs_stack(const struct op_bpf_settings *settings, const struct account *account,
			const struct op_bpf_message *times)
{
	const struct pool *pool = &account->pools[OP_BPF_WAITING];
	__u64 left_at = times->stretches[OP_BPF_WAITING].from;
	__u64 length = times->time - left_at;
	__u64 threshold = threshold_of(settings, account);

	if (!left_at || left_at >= settings->census_at || account->reported_serial == times->serial)
		return false;
	return length >= threshold ||
	       left_at <= max_of(settings->previous_census_at, account->born) ||
	       (pool->step < threshold && pool->sum + length >= pool->mark);
}

static void write_row(struct seq_file *rows, const struct op_bpf_settings *settings,
		      struct account *account, struct task_struct *task, __u32 flags)
{
	struct sample *sample = clear_scratch(FOR_CENSUS, OP_BPF_TIMES);

	if (!sample)
		return;
	sample->message.flags = flags;
	sample->message.serial = serial_of(task);
	barrier();
	describe_times(&sample->message, account, task);
	if (!is_on_cpu(task) && needs_stack(settings, account, &sample->message)) {
		describe_wait(sample, account, task);
		take_blocked_chain(sample, task);
		copy_registers(sample->registers, task);
		sample->message.flags |= OP_BPF_HAS_REGISTERS;
		account->reported_serial = sample->message.serial;
	}
	bpf_seq_write(rows, sample, size_with_chain(sample));
	if (sample->message.flags & OP_BPF_HAS_REGISTERS)
		bpf_seq_write(rows, sample->registers, sizeof(sample->registers));
	update_earned_threshold(settings, account, task);
}

/* Writes a row for each account. It also opens accounts for threads that predate the recording. */
SEC("iter/task")
int census(struct bpf_iter__task *context)
{
	struct op_bpf_settings *settings = get_settings();
	struct task_struct *task = context->task;

	if (!settings || !task || task->__state == TASK_DEAD)
		return 0;
	if (!settings->pid_namespace)
		take_own_pid_namespace(settings);

	struct account *account = find_account(task);

	if (!account || account->born < settings->started_at) {
		/* io_uring starts its threads without passing the tracepoint of a fork. */
		if (account || belongs_to_target(settings, task) ||
		    find_account(task->group_leader))
			open_account(settings, task);
	} else if (has_crossed_cgroup(settings, account, task)) {
		if (account->tid)
			write_row(context->meta->seq, settings, account, task, OP_BPF_IS_LAST);
		restart_account(settings, account, task);
	} else if (account->tid) {
		write_row(context->meta->seq, settings, account, task, 0);
	}
	return 0;
}

#pragma clang attribute pop
