#include "pp/view/page/lanes.h"

#include "libutil/json.h"
#include "pp/model/labels.h"

enum { MOST_SINGLE_THREADS = 100 };

/* Without ids in the recording, the threads that have one name count as one. */
struct thread_key {
	uint32_t thread;
	uint32_t comm;
};

struct thread {
	struct thread_key key;
	uint64_t work; /* the weight of its running samples */
	uint64_t weight;

	/* A thread may be renamed. It goes by the name that it had in its heaviest origin. */
	const struct op_origin *origin;
	uint64_t origin_weight;
};

struct lane_key {
	uint32_t thread; /* an index into threads plus one, or 0 in a shared lane */
	uint32_t pool : 31;
	uint32_t is_idle : 1;
};

struct lane {
	struct lane_key key;
	uint32_t name;
	int32_t tid; /* 0 if it is unknown or shared */
	size_t threads;
};

struct op_html_lanes {
	const struct op_profile *profile;
	OP_TABLE(struct thread) threads;
	OP_TABLE(struct lane) lanes; /* the busiest first */
	uint32_t *lane_of; /* by origin */
};

static uint32_t thread_of(struct op_html_lanes *lanes, const struct op_origin *origin)
{
	struct thread_key key = { origin->key.thread, origin->key.thread ? 0 : origin->key.comm };

	return op_table_intern(&lanes->threads, &key);
}

static void add_up(struct op_html_lanes *lanes)
{
	const struct op_profile *profile = lanes->profile;
	auto_free uint64_t *weights = op_alloc(profile->origins.count, sizeof(*weights));
	auto_free uint64_t *work = op_alloc(profile->origins.count, sizeof(*work));

	op_each (sample, &profile->samples) {
		weights[sample->key.origin] += sample->amount.weight;
		if (op_sample_activity(profile, sample).state == OP_THREAD_RUNNING)
			work[sample->key.origin] += sample->amount.weight;
	}
	for (size_t i = 0; i < profile->origins.count; i++) {
		uint32_t index = thread_of(lanes, &profile->origins.items[i]);
		struct thread *thread = &lanes->threads.items[index];

		thread->work += work[i];
		thread->weight += weights[i];
		if (weights[i] >= thread->origin_weight) {
			thread->origin = &profile->origins.items[i];
			thread->origin_weight = weights[i];
		}
	}
}

static int compare_work(const void *left, const void *right, void *context)
{
	const struct op_html_lanes *lanes = context;
	const struct thread *a = &lanes->threads.items[*(const uint32_t *)left];
	const struct thread *b = &lanes->threads.items[*(const uint32_t *)right];

	return OP_COMPARE(b->work, a->work) ?: OP_COMPARE(b->weight, a->weight) ?: OP_COMPARE(a, b);
}

static uint32_t add_to_lane(struct op_html_lanes *lanes, uint32_t index, bool is_single)
{
	const struct op_origin *origin = lanes->threads.items[index].origin;
	const struct op_profile_thread *known =
		origin->key.thread ? &lanes->profile->tasks.threads.items[origin->key.thread - 1] :
				     NULL;
	struct lane_key key = { is_single ? index + 1 : 0, origin->pool,
				known && !known->has_worked };
	uint32_t number = op_table_intern(&lanes->lanes, &key);
	struct lane *lane = &lanes->lanes.items[number];

	lane->name = is_single ? origin->key.comm : origin->pool;
	lane->tid = is_single && known ? known->key.tid : 0;
	lane->threads++;
	return number;
}

struct op_html_lanes *op_html_lanes_create(const struct op_profile *profile)
{
	struct op_html_lanes *lanes = op_new(struct op_html_lanes);
	auto_vector OP_VECTOR(uint32_t) order = { 0 };

	lanes->profile = profile;
	lanes->lane_of = op_alloc(profile->origins.count, sizeof(*lanes->lane_of));
	if (op_profile_is_comparison(profile))
		return lanes;
	add_up(lanes);
	for (uint32_t i = 0; i < lanes->threads.count; i++) {
		if (lanes->threads.items[i].weight)
			op_vector_push(&order, i);
	}
	op_vector_sort_with(&order, compare_work, lanes);

	auto_free uint32_t *by_thread = op_alloc(lanes->threads.count, sizeof(*by_thread));

	for (size_t rank = 0; rank < order.count; rank++)
		by_thread[order.items[rank]] =
			add_to_lane(lanes, order.items[rank], rank < MOST_SINGLE_THREADS);
	for (size_t i = 0; i < profile->origins.count; i++)
		lanes->lane_of[i] = by_thread[thread_of(lanes, &profile->origins.items[i])];
	return lanes;
}

void op_html_lanes_destroy(struct op_html_lanes *lanes)
{
	op_table_deinit(&lanes->threads);
	op_table_deinit(&lanes->lanes);
	free(lanes->lane_of);
	free(lanes);
}

uint32_t op_html_lane_of(const struct op_html_lanes *lanes, const struct op_profile_sample *sample)
{
	return lanes->lane_of[sample->key.origin];
}

void op_html_lanes_put(const struct op_html_lanes *lanes, struct op_buffer *json)
{
	const struct op_string_pool *strings = &lanes->profile->strings;

	op_json_open(json, "lanes", '[');
	op_each (lane, &lanes->lanes) {
		op_json_open(json, NULL, '{');
		op_json_string(json, "name", op_string_pool_text(strings, lane->name));
		op_json_string(json, "pool", op_string_pool_text(strings, lane->key.pool));
		op_json_integer(json, "tid", lane->tid);
		op_json_count(json, "threads", lane->threads);
		op_json_flag(json, "isIdle", lane->key.is_idle);
		op_json_close(json, '}');
	}
	op_json_close(json, ']');
}
