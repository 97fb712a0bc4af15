#include "pp/analysis/thread_ranks.h"

#include "pp/model/labels.h"

struct thread_key {
	uint32_t column;
	uint32_t task;
	uint32_t program;
	uint32_t comm;
};

struct thread {
	struct thread_key key;
	uint64_t running_weight;
	uint64_t weight;
	const struct op_origin *heaviest;
	uint64_t heaviest_weight;
	uint32_t rank;
};

struct ranker {
	const struct op_profile *profile;
	enum op_thread_grouping grouping;
	OP_TABLE(struct thread) threads;
};

static struct thread *thread_of(struct ranker *ranker, const struct op_origin *origin)
{
	bool is_split = ranker->grouping == OP_THREADS_BY_EVENT_AND_PROGRAM;
	struct thread_key key = { .column = is_split ? origin->column : 0,
				  .task = origin->key.thread };

	if (key.task == OP_NO_THREAD) {
		key.program = is_split ? origin->key.program : 0;
		key.comm = origin->key.comm;
	}
	return op_table_get(&ranker->threads, &key);
}

static void weigh_threads(struct ranker *ranker, const bool *is_wanted)
{
	const struct op_profile *profile = ranker->profile;
	auto_free uint64_t *weights = op_alloc(profile->origins.count, sizeof(*weights));
	auto_free uint64_t *running = op_alloc(profile->origins.count, sizeof(*running));

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];

		if (is_wanted && !is_wanted[i])
			continue;
		weights[sample->key.origin] += sample->amount.weight;
		if (op_sample_activity(profile, sample).state == OP_THREAD_RUNNING)
			running[sample->key.origin] += sample->amount.weight;
	}
	for (size_t i = 0; i < profile->origins.count; i++) {
		struct thread *thread = thread_of(ranker, &profile->origins.items[i]);

		thread->weight += weights[i];
		thread->running_weight += running[i];
		if (weights[i] >= thread->heaviest_weight) {
			thread->heaviest = &profile->origins.items[i];
			thread->heaviest_weight = weights[i];
		}
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = *(struct thread *const *)left;
	const struct thread *b = *(struct thread *const *)right;

	if (a->key.column != b->key.column)
		return OP_COMPARE(a->key.column, b->key.column);
	if (a->running_weight != b->running_weight)
		return OP_COMPARE(b->running_weight, a->running_weight);
	return OP_COMPARE(b->weight, a->weight) ?: OP_COMPARE(a, b);
}

struct op_thread_ranks op_rank_threads(const struct op_profile *profile, const bool *is_wanted,
				       enum op_thread_grouping grouping)
{
	struct ranker ranker = { .profile = profile, .grouping = grouping };
	auto_vector OP_VECTOR(struct thread *) ranked = { 0 };
	struct op_thread_ranks ranks = { 0 };

	weigh_threads(&ranker, is_wanted);
	op_each (thread, &ranker.threads) {
		thread->rank = OP_NO_RANK;
		if (thread->weight)
			op_vector_push(&ranked, thread);
	}
	op_vector_sort(&ranked, compare_threads);
	for (uint32_t rank = 0; rank < ranked.count; rank++) {
		ranked.items[rank]->rank = rank;
		op_vector_push(&ranks.threads, ranked.items[rank]->heaviest);
	}
	ranks.by_origin = op_alloc(profile->origins.count, sizeof(*ranks.by_origin));
	for (size_t i = 0; i < profile->origins.count; i++)
		ranks.by_origin[i] = thread_of(&ranker, &profile->origins.items[i])->rank;
	op_table_deinit(&ranker.threads);
	return ranks;
}

uint32_t *op_thread_ranks_spread(const struct op_thread_ranks *ranks,
				 const struct op_profile *profile, const uint32_t *by_rank)
{
	uint32_t *values = op_alloc(profile->origins.count, sizeof(*values));

	for (size_t i = 0; i < profile->origins.count; i++) {
		if (ranks->by_origin[i] != OP_NO_RANK)
			values[i] = by_rank[ranks->by_origin[i]];
	}
	return values;
}

void op_thread_ranks_deinit(struct op_thread_ranks *ranks)
{
	op_vector_deinit(&ranks->threads);
	free(ranks->by_origin);
}
