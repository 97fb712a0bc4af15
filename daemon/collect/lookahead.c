#include "daemon/collect/lookahead.h"

#include <semaphore.h>

#include "daemon/collect/record_copy.h"
#include "daemon/stacks/walker.h"
#include "libutil/log.h"

enum {
	MOST_HELPERS = OP_MOST_WALKERS - 1,

	/* Waking a helper takes as long as unwinding a few samples. */
	RECORDS_FOR_EACH_HELPER = 64,

	/* With this many samples a second, one thread is busy for about a fifth of its time. */
	SAMPLES_FOR_EACH_HELPER = 40000,
	CPUS_FOR_EACH_HELPER = 8,
};

struct entry {
	struct op_record record;
	OP_VECTOR(uint64_t) borrowed; /* what the record points to, unless that is on loan */
	struct op_lender *lender; /* or NULL */
	uint64_t loan;

	/* These are for a sample that a helper gets. The process and its space are held. */
	struct op_process *process;
	struct op_process snapshot;
	bool is_walked;
	struct op_user_frames frames;
};

/* One helper's samples in a group. */
struct share {
	OP_VECTOR_FIELDS(struct entry *);
	sem_t *done;
};

struct group {
	struct entry *entries;
	size_t count;
	struct share shares[MOST_HELPERS];
	unsigned helpers_at_work;
	sem_t done; /* each helper posts it once */
};

struct helper {
	struct op_worker *thread;
	struct op_walker walker;
};

struct op_lookahead {
	struct op_lookahead_options options;
	size_t group_size;
	OP_VECTOR(struct helper *) helpers;
	bool has_started_helpers;
	struct group groups[2];
	struct group *filling;
	struct group *ahead; /* the helpers have it; it is empty between reads */
	const struct entry *current; /* while the handler runs */
};

unsigned op_helpers_needed(size_t cpu_count, uint64_t samples_a_second_each)
{
	uint64_t for_load = cpu_count * samples_a_second_each / SAMPLES_FOR_EACH_HELPER;

	return (unsigned)OP_MIN(OP_MIN(for_load, cpu_count / CPUS_FOR_EACH_HELPER), MOST_HELPERS);
}

struct op_lookahead *op_lookahead_create(const struct op_lookahead_options *options)
{
	struct op_lookahead *lookahead = op_new(struct op_lookahead);

	lookahead->options = *options;
	lookahead->group_size = (size_t)options->helpers * RECORDS_FOR_EACH_HELPER;
	for (size_t i = 0; i < OP_COUNT_OF(lookahead->groups); i++) {
		lookahead->groups[i].entries =
			op_alloc(lookahead->group_size, sizeof(struct entry));
		sem_init(&lookahead->groups[i].done, false, 0);
	}
	lookahead->filling = &lookahead->groups[0];
	lookahead->ahead = &lookahead->groups[1];
	return lookahead;
}

static void destroy_helper(struct helper *helper)
{
	op_worker_destroy(helper->thread);
	op_walker_deinit(&helper->walker);
	free(helper);
}

static void deinit_group(struct group *group, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		op_vector_deinit(&group->entries[i].borrowed);
		op_vector_deinit(&group->entries[i].frames);
	}
	for (size_t i = 0; i < MOST_HELPERS; i++)
		op_vector_deinit(&group->shares[i]);
	sem_destroy(&group->done);
	free(group->entries);
}

void op_lookahead_destroy(struct op_lookahead *lookahead)
{
	if (!lookahead)
		return;
	op_each (helper, &lookahead->helpers)
		destroy_helper(*helper);
	op_vector_deinit(&lookahead->helpers);
	for (size_t i = 0; i < OP_COUNT_OF(lookahead->groups); i++)
		deinit_group(&lookahead->groups[i], lookahead->group_size);
	free(lookahead);
}

/* They inherit the priority of the draining thread, which waits for them. */
static void start_helpers(struct op_lookahead *lookahead)
{
	const struct op_lookahead_options *options = &lookahead->options;

	lookahead->has_started_helpers = true;
	for (unsigned number = 1; number <= options->helpers; number++) {
		struct helper *helper = op_new(struct helper);
		struct op_error err;

		if (op_walker_init(&helper->walker, number, options->machine,
				   options->longest_chain, &err) < 0 ||
		    !(helper->thread = op_worker_create("unwinder", &helper->walker, &err))) {
			op_notify(options->notices, OP_NOTE,
				  "fewer threads unwind stacks than this machine may need: %s",
				  err.message);
			destroy_helper(helper);
			return;
		}
		op_vector_push(&lookahead->helpers, helper);
	}
	op_debug("%u more threads unwind stacks", options->helpers);
}

/* This runs on a helper's thread. */
static void walk_entry(struct op_walker *walker, struct entry *entry)
{
	const struct op_record *record = &entry->record;
	struct op_process process = entry->snapshot;
	struct op_task task = { .tid = record->tid, .process = &process };
	struct op_placed_sample sample = { record, &task, .place.image = walker->machine->unknown };
	bool is_in_user_code = record->sample.mode == OP_MODE_USER;

	if (is_in_user_code)
		sample.place =
			op_process_find(&process, record->sample.address, record->time, NULL);
	entry->is_walked =
		sample.place.image && op_walk_user_frames(walker, &sample, &entry->frames);

	/*
	 * The walk made an image for JIT code, which only the draining thread may do. Discard it.
	 */
	if (process.jit_code != entry->snapshot.jit_code) {
		op_memos_forget(&walker->memos, &task);
		op_live_image_release(process.jit_code);
		entry->is_walked = false;
	}
}

static void walk_share(void *walker, void *argument)
{
	const struct share *share = argument;

	op_each (entry, share)
		walk_entry(walker, *entry);
	sem_post(share->done);
}

/* Scripts and jitdumps have state that the draining thread owns. */
static bool is_native(const struct op_process *process)
{
	return !process->script.interpreter && !(process->jit_code && process->jit_code->jit.dump);
}

/* The process of a sample that a helper can unwind, or NULL. */
static struct op_process *find_process(const struct op_lookahead *lookahead,
				       const struct op_record *record)
{
	const struct op_sample *sample = &record->sample;

	if (record->kind != OP_RECORD_SAMPLE || !sample->registers || sample->is_under_overload ||
	    (sample->mode != OP_MODE_USER && sample->mode != OP_MODE_KERNEL))
		return NULL;

	const struct op_task *task = op_tasks_find_in_process(&lookahead->options.machine->tasks,
							      record->pid, record->tid);

	return task && task->process->space && is_native(task->process) ? task->process : NULL;
}

/* While its space is held, a process that maps something gets a new one. */
static void hold_process(struct entry *entry, struct op_process *process)
{
	process->references++;
	entry->process = process;
	entry->snapshot = *process;
	op_address_space_share(process->space);
}

/* A thread always goes to the same helper, which remembers its last stack. */
static size_t choose_helper(const struct op_lookahead *lookahead, int32_t tid)
{
	return ((uint32_t)tid * UINT32_C(2654435761) >> 16) % lookahead->helpers.count;
}

static void hand_out(struct op_lookahead *lookahead, struct group *group)
{
	for (size_t i = 0; i < group->count && lookahead->helpers.count; i++) {
		struct entry *entry = &group->entries[i];
		struct op_process *process = find_process(lookahead, &entry->record);

		if (!process)
			continue;
		hold_process(entry, process);
		op_vector_push(&group->shares[choose_helper(lookahead, entry->record.tid)], entry);
	}
	for (size_t i = 0; i < lookahead->helpers.count; i++) {
		if (!group->shares[i].count)
			continue;
		group->shares[i].done = &group->done;
		group->helpers_at_work++;
		op_worker_submit(lookahead->helpers.items[i]->thread, walk_share,
				 &group->shares[i]);
	}
}

static void clear_entry(struct entry *entry)
{
	if (entry->lender)
		entry->lender->give_back(entry->lender, entry->loan);
	if (entry->process) {
		op_address_space_release(entry->snapshot.space);
		op_process_release(op_take(&entry->process));
	}
	entry->is_walked = false;
}

/* A helper on another CPU wrote the frames, so they are not in this one's cache. */
static void prefetch_frames(const struct entry *entry)
{
	size_t size = entry->is_walked ? entry->frames.count * sizeof(struct op_frame) : 0;

	for (size_t offset = 0; offset < size; offset += OP_CACHE_LINE)
		__builtin_prefetch((const char *)entry->frames.items + offset);
}

static void handle_group(struct op_lookahead *lookahead, struct group *group)
{
	for (; group->helpers_at_work; group->helpers_at_work--)
		TEMP_FAILURE_RETRY(sem_wait(&group->done));
	for (size_t i = 0; i < group->count; i++) {
		struct entry *entry = &group->entries[i];

		if (i + 1 < group->count)
			prefetch_frames(entry + 1);
		lookahead->current = entry;
		lookahead->options.handle(lookahead->options.context, &entry->record);
		clear_entry(entry);
	}
	lookahead->current = NULL;
	for (size_t i = 0; i < MOST_HELPERS; i++)
		group->shares[i].count = 0;
	group->count = 0;
}

/* A copy of the stack is most of a sample, and little of it is read, so it is borrowed. */
static void keep_record(struct entry *entry, const struct op_record *record)
{
	entry->record = *record;
	entry->lender = record->kind == OP_RECORD_SAMPLE ? record->sample.lender : NULL;
	if (entry->lender) {
		entry->loan = entry->lender->borrow(entry->lender);
		entry->record.sample.stack = NULL;
	}
	op_vector_reserve(&entry->borrowed, op_record_borrowed_words(&entry->record) + 1);
	op_record_move_borrowed(&entry->record, entry->borrowed.items);
	if (entry->lender)
		entry->record.sample.stack = record->sample.stack;
}

void op_lookahead_add(void *context, const struct op_record *record)
{
	struct op_lookahead *lookahead = context;
	struct group *group = lookahead->filling;

	keep_record(&group->entries[group->count++], record);
	if (group->count < lookahead->group_size)
		return;
	if (!lookahead->has_started_helpers)
		start_helpers(lookahead);
	hand_out(lookahead, group);
	handle_group(lookahead, lookahead->ahead);
	lookahead->filling = lookahead->ahead;
	lookahead->ahead = group;
}

void op_lookahead_finish(struct op_lookahead *lookahead)
{
	/* A read with less than one group is not worth waking the helpers for. */
	if (lookahead->ahead->count)
		hand_out(lookahead, lookahead->filling);
	handle_group(lookahead, lookahead->ahead);
	handle_group(lookahead, lookahead->filling);
}

const struct op_user_frames *op_lookahead_frames(const struct op_lookahead *lookahead,
						 const struct op_placed_sample *sample)
{
	const struct entry *entry = lookahead->current;
	const struct op_process *process = sample->task->process;

	if (!entry || &entry->record != sample->record || !entry->is_walked)
		return NULL;

	bool is_unchanged = process == entry->process && process->space == entry->snapshot.space &&
			    process->jit_code == entry->snapshot.jit_code && is_native(process);

	return is_unchanged ? &entry->frames : NULL;
}

void op_lookahead_sweep(struct op_lookahead *lookahead, uint64_t now)
{
	op_each (helper, &lookahead->helpers)
		op_unwind_tables_sweep(&(*helper)->walker.tables, now);
}
