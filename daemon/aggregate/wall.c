#include "daemon/aggregate/wall.h"

#include "daemon/aggregate/held_stack.h"
#include "daemon/machine/tasks/task_records.h"
#include "libutil/statistics.h"

struct estimate {
	struct op_entry_key key;
	uint64_t ns;
};

/* One thread's time in one state. */
struct state_account {
	uint64_t spent_ns; /* by the thread's latest times, and the exact stretches since them */
	struct op_stretch open; /* in those times */
	uint64_t entered_ns; /* in all windows so far */
	uint64_t lost_ns; /* by the thread's latest times */
	uint64_t entered_lost_ns;
	OP_VECTOR(struct estimate) estimates; /* of the open window */

	/*
	 * The stack of the latest estimate off the CPU. It stands for the short stretches until the
	 * next one is sampled, which may be some windows later.
	 */
	struct op_held_stack *typical;
};

struct account {
	uint64_t key; /* the tid */
	int32_t pid;
	uint64_t cgroup;
	bool has_times; /* they have come since it was last settled */
	bool has_last_times;
	struct state_account states[OP_THREAD_STATES];

	/* When the latest times were taken, and their complete_until. */
	uint64_t times_at;
	uint64_t complete_until;

	/* What lies before this time has been entered, so exact stretches are cut there. */
	uint64_t entered_until;

	/*
	 * The stack that the thread is off the CPU with, for as long as its times have this serial.
	 */
	struct op_held_stack *current;
	uint64_t serial;

	/* The thread that has woken this one, until the sample of that wait comes. */
	struct op_entry_key waker;
	uint64_t waker_window; /* 0 if there is none */
	uint64_t woken_at;
};

struct op_wall_accounts {
	const struct op_event *event;
	struct op_key_maker *keys;
	struct op_contexts *contexts;
	struct op_live_image *unknown;
	OP_TABLE(struct account) accounts;
	size_t estimate_count; /* in all of them */
};

/* A thread whose time is being entered. */
struct owner {
	struct account *account;
	const struct op_task *task;
	uint32_t context; /* the one in which it runs */
};

struct op_wall_accounts *op_wall_accounts_create(const struct op_event *event,
						 struct op_key_maker *keys,
						 struct op_contexts *contexts)
{
	struct op_wall_accounts *wall = op_new(struct op_wall_accounts);

	wall->event = event;
	wall->keys = keys;
	wall->contexts = contexts;
	wall->unknown = op_live_image_named(OP_IMAGE_LABEL, OP_UNKNOWN_STACK_NAME);
	return wall;
}

static void drop_stacks(struct account *account)
{
	op_held_stack_replace(&account->current, NULL);
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		op_held_stack_replace(&account->states[state].typical, NULL);
}

static void add_estimate(struct op_wall_accounts *wall, struct state_account *part,
			 struct estimate estimate)
{
	op_vector_push(&part->estimates, estimate);
	wall->estimate_count++;
}

static void clear_estimates(struct op_wall_accounts *wall, struct state_account *part)
{
	wall->estimate_count -= part->estimates.count;
	op_vector_deinit(&part->estimates);
}

size_t op_wall_accounts_pending(const struct op_wall_accounts *wall)
{
	return wall->estimate_count;
}

static void close_account(struct op_wall_accounts *wall, struct account *account)
{
	drop_stacks(account);
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		clear_estimates(wall, &account->states[state]);
	op_table_remove(&wall->accounts, account);
}

void op_wall_accounts_close(struct op_wall_accounts *wall)
{
	while (wall->accounts.count)
		close_account(wall, &wall->accounts.items[wall->accounts.count - 1]);
}

void op_wall_accounts_destroy(struct op_wall_accounts *wall)
{
	if (!wall)
		return;
	op_wall_accounts_close(wall);
	op_table_deinit(&wall->accounts);
	op_live_image_release(wall->unknown);
	free(wall);
}

static struct account *account_of(struct op_wall_accounts *wall, int32_t tid)
{
	return op_table_get(&wall->accounts, &(uint64_t){ (uint32_t)tid });
}

void op_wall_accounts_forget_stacks(struct op_wall_accounts *wall, int32_t tid)
{
	struct account *account = op_table_find(&wall->accounts, &(uint64_t){ (uint32_t)tid });

	if (account)
		drop_stacks(account);
}

/* An entry's count is its weight in periods, so that counts can be compared between states. */
static void enter(struct op_wall_accounts *wall, struct state_account *state,
		  const struct op_entry_key *key, uint64_t ns)
{
	if (!ns)
		return;

	struct op_window *window = &wall->keys->batch->window;
	const struct op_entry *entry = op_table_get(&window->entries, key);
	uint64_t period = wall->event->period;
	uint64_t count = OP_MAX((entry->weight + ns + period / 2) / period, 1);

	op_window_add_samples(window, key, count - entry->count, ns);
	state->entered_ns += ns;
}

/* Without a stack, the time goes under an unknown one. */
static struct op_entry_key key_of_held(struct op_wall_accounts *wall, const struct owner *owner,
				       const struct op_held_stack *stack,
				       enum op_thread_state state, enum op_wait_reason reason)
{
	const struct op_frame unknown = { .place.image = wall->unknown };
	struct op_entry_key key =
		stack ? op_key_of_frames(wall->keys, owner->task, stack->root, stack->frames,
					 stack->count) :
			op_key_of_frames(wall->keys, owner->task, OP_ROOT_NOT_SAMPLED, &unknown, 1);

	key.context = op_contexts_in_state(wall->contexts, owner->context, state,
					   stack ? stack->reason : reason);
	return key;
}

static void enter_held(struct op_wall_accounts *wall, const struct owner *owner,
		       const struct op_held_stack *stack, enum op_thread_state state, uint64_t ns)
{
	if (!ns)
		return;

	struct op_entry_key key = key_of_held(wall, owner, stack, state, OP_REASON_UNKNOWN);

	enter(wall, &owner->account->states[state], &key, ns);
}

static uint64_t length_after(struct op_stretch stretch, uint64_t time)
{
	uint64_t from = OP_MAX(stretch.from, time);

	return stretch.until > from ? stretch.until - from : 0;
}

/*
 * Returns the part of a stretch that has not been entered yet, and counts that as entered. Any part
 * after the thread's latest times is added to spent_ns, so that the estimates keep their share.
 */
static uint64_t take_stretch(struct account *account, enum op_thread_state state,
			     struct op_stretch stretch)
{
	uint64_t ns = length_after(stretch, account->entered_until);

	account->states[state].spent_ns += OP_MIN(ns, length_after(stretch, account->times_at));
	if (ns)
		account->entered_until = stretch.until;
	return ns;
}

static void note_waker(struct op_wall_accounts *wall, const struct op_placed_sample *sample,
		       const struct op_stack *stack)
{
	const struct op_off_cpu *waking = sample->record->sample.off_cpu;
	struct account *woken = account_of(wall, waking->woken_tid);

	woken->waker = op_key_of_sample(wall->keys, sample, stack);
	woken->waker.context = waking->outsider ?
				       op_contexts_of_outsider(wall->contexts, waking->outsider) :
				       op_contexts_of_sample(wall->contexts, sample);
	woken->waker_window = wall->keys->window_serial;
	woken->woken_at = sample->record->time;
}

/* The link gets the whole length of the wait, even if most of that was in earlier windows. */
static void link_to_waker(struct op_wall_accounts *wall, struct account *account,
			  const struct op_off_cpu *off_cpu, const struct op_entry_key *key)
{
	struct op_stretch wait = off_cpu->exact[OP_THREAD_WAITING];
	uint64_t ns = wait.until - wait.from + off_cpu->estimate_ns[OP_THREAD_WAITING];
	const struct op_link_key link = { OP_LINK_WAKEUP, account->waker, *key };

	if (ns && account->waker_window == wall->keys->window_serial &&
	    account->woken_at >= wait.from)
		op_window_add_link(&wall->keys->batch->window, &link, 1, ns);
	account->waker_window = 0;
}

static void count_off_cpu(struct op_wall_accounts *wall, const struct owner *owner,
			  const struct op_placed_sample *sample, const struct op_stack *stack)
{
	const struct op_off_cpu *off_cpu = sample->record->sample.off_cpu;
	struct account *account = owner->account;
	enum op_wait_reason reason = stack->reason ?: off_cpu->reason;
	struct op_held_stack *held =
		off_cpu->lacks_stack ? NULL : op_held_stack_create(stack, reason);
	struct op_entry_key key =
		held ? op_key_of_sample(wall->keys, sample, stack) :
		       key_of_held(wall, owner, NULL, OP_THREAD_RUNNING, OP_REASON_UNKNOWN);

	/* A thread waits first, and is runnable after that. */
	for (enum op_thread_state state = OP_THREAD_WAITING; state > OP_THREAD_RUNNING; state--) {
		struct state_account *part = &account->states[state];

		if (!off_cpu->exact[state].until && !off_cpu->estimate_ns[state])
			continue;
		key.context = op_contexts_in_state(wall->contexts, owner->context, state, reason);
		enter(wall, part, &key, take_stretch(account, state, off_cpu->exact[state]));
		if (state == OP_THREAD_WAITING)
			link_to_waker(wall, account, off_cpu, &key);
		if (!off_cpu->estimate_ns[state])
			continue;
		add_estimate(wall, part, (struct estimate){ key, off_cpu->estimate_ns[state] });
		op_held_stack_replace(&part->typical, held);
	}
	op_held_stack_replace(&account->current, off_cpu->serial ? held : NULL);
	account->serial = off_cpu->serial;
	op_held_stack_replace(&held, NULL);
}

void op_wall_accounts_count(struct op_wall_accounts *wall, const struct op_placed_sample *sample,
			    const struct op_stack *stack)
{
	const struct op_sample *taken = &sample->record->sample;

	if (taken->off_cpu && taken->off_cpu->woken_tid) {
		note_waker(wall, sample, stack);
		return;
	}

	const struct owner owner = { account_of(wall, sample->task->tid), sample->task,
				     op_contexts_of_sample(wall->contexts, sample) };

	owner.account->pid = sample->task->process->pid;
	if (taken->off_cpu) {
		count_off_cpu(wall, &owner, sample, stack);
		return;
	}

	struct estimate estimate = { op_key_of_sample(wall->keys, sample, stack), taken->period };

	estimate.key.context = owner.context;
	add_estimate(wall, &owner.account->states[OP_THREAD_RUNNING], estimate);
}

/*
 * How much CPU time some samples can stand for. By chance, and with a timer that runs late, there
 * may be somewhat too few. Beyond that the others were lost, or the kernel was not sampled.
 */
static uint64_t most_cpu_time(const struct op_wall_accounts *wall, uint64_t samples)
{
	enum { DEVIATIONS = 4 };
	uint64_t deviation = op_count_deviation(samples);

	if (!wall->event->kernel || !wall->event->user)
		return samples * wall->event->period;
	return (samples + samples / 8 + DEVIATIONS * deviation) * wall->event->period;
}

static uint64_t sum_of_estimates(const struct state_account *part)
{
	uint64_t sum = 0;

	op_each (estimate, &part->estimates)
		sum += estimate->ns;
	return sum;
}

/* Rounds the running total and not each share, so that the shares add up to ns exactly. */
static void share_among_estimates(struct op_wall_accounts *wall, struct state_account *part,
				  uint64_t ns)
{
	uint64_t sum = sum_of_estimates(part);
	uint64_t passed = 0;
	uint64_t given = 0;

	op_each (estimate, &part->estimates) {
		passed += estimate->ns;

		uint64_t due = (uint64_t)((double)ns * ((double)passed / (double)sum));

		enter(wall, part, &estimate->key, due - given);
		given = due;
	}
	clear_estimates(wall, part);
}

static void settle_state(struct op_wall_accounts *wall, const struct owner *owner,
			 enum op_thread_state state)
{
	struct state_account *part = &owner->account->states[state];
	uint64_t awaiting_sample = length_after(part->open, owner->account->entered_until);
	uint64_t rest = part->spent_ns - OP_MIN(part->spent_ns, part->entered_ns + awaiting_sample);
	uint64_t lost = part->lost_ns - OP_MIN(part->lost_ns, part->entered_lost_ns);
	uint64_t sampled = rest - OP_MIN(rest, lost);

	if (state == OP_THREAD_RUNNING)
		sampled = OP_MIN(sampled, most_cpu_time(wall, part->estimates.count));
	if (part->estimates.count)
		share_among_estimates(wall, part, sampled);
	else
		enter_held(wall, owner, part->typical, state, sampled);
	enter_held(wall, owner, NULL, state, rest - sampled);
	part->entered_lost_ns = part->lost_ns;
}

static struct owner find_owner(struct op_wall_accounts *wall, struct account *account, uint64_t now)
{
	const struct op_record record = { .time = now,
					  .cpu = OP_NO_CPU,
					  .sample.cgroup = account->cgroup };
	const struct op_placed_sample sample = {
		.record = &record,
		.task = op_tasks_get(&wall->keys->machine->tasks, account->pid,
				     (int32_t)account->key, now),
	};

	return (struct owner){ account, sample.task,
			       op_contexts_of_sample(wall->contexts, &sample) };
}

/*
 * A census can overtake the sample of a stretch that has just ended. So entered_until catches up
 * with the times only here, after the rings have been read again.
 */
static void settle(struct op_wall_accounts *wall, struct account *account, uint64_t now)
{
	const struct owner owner = find_owner(wall, account, now);

	account->entered_until = OP_MAX(account->entered_until, account->complete_until);
	for (enum op_thread_state state = 0; state < OP_THREAD_STATES; state++)
		settle_state(wall, &owner, state);
	account->has_times = false;
}

/* For a thread that began after the census had passed it, or whose last times were lost. */
static void enter_estimates_as_they_are(struct op_wall_accounts *wall, struct account *account)
{
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		share_among_estimates(wall, &account->states[state],
				      sum_of_estimates(&account->states[state]));
}

void op_wall_accounts_update(struct op_wall_accounts *wall, const struct op_record *record)
{
	const struct op_thread_times *times = record->times;
	struct account *account = account_of(wall, record->tid);

	account->pid = record->pid;
	account->cgroup = times->cgroup;
	account->has_times = true;
	account->has_last_times = times->is_last;
	account->times_at = record->time;
	account->complete_until = times->complete_until;
	for (size_t state = 0; state < OP_THREAD_STATES; state++) {
		account->states[state].spent_ns = times->spent_ns[state];
		account->states[state].lost_ns = times->lost_ns[state];
		account->states[state].open = times->open[state];
	}
	if (times->serial && times->serial == account->serial) {
		const struct owner owner = find_owner(wall, account, record->time);

		for (enum op_thread_state state = OP_THREAD_WAITING; state > OP_THREAD_RUNNING;
		     state--)
			enter_held(wall, &owner, account->current, state,
				   take_stretch(account, state, times->open[state]));
	}
	if (times->is_last && !times->is_from_census) {
		settle(wall, account, record->time);
		close_account(wall, account);
	}
}

size_t op_wall_accounts_settle(struct op_wall_accounts *wall, uint64_t now)
{
	for (size_t i = wall->accounts.count; i-- > 0;) {
		struct account *account = &wall->accounts.items[i];

		if (account->has_times) {
			settle(wall, account, now);
			if (account->has_last_times)
				close_account(wall, account);
			continue;
		}

		const struct op_task *task =
			op_tasks_find(&wall->keys->machine->tasks, (int32_t)account->key);

		enter_estimates_as_they_are(wall, account);
		if (!task || task->exited)
			close_account(wall, account);
	}
	return wall->accounts.count;
}
