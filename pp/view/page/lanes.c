#include "pp/view/page/lanes.h"

#include "libutil/json.h"
#include "pp/analysis/thread_ranks.h"

enum { MOST_SINGLE_THREADS = 100 };

struct lane_key {
	uint32_t thread; /* its rank plus one, or 0 in a shared lane */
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
	OP_TABLE(struct lane) lanes; /* the busiest first */
	uint32_t *lane_of; /* by origin */
};

static uint32_t add_to_lane(struct op_html_lanes *lanes, const struct op_origin *origin,
			    uint32_t rank)
{
	bool is_single = rank < MOST_SINGLE_THREADS;
	const struct op_profile_thread *known =
		origin->key.thread ? &lanes->profile->tasks.threads.items[origin->key.thread - 1] :
				     NULL;
	struct lane_key key = { is_single ? rank + 1 : 0, origin->pool,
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

	lanes->profile = profile;
	if (op_profile_is_comparison(profile)) {
		lanes->lane_of = op_alloc(profile->origins.count, sizeof(*lanes->lane_of));
		return lanes;
	}

	op_auto(op_thread_ranks_deinit) struct op_thread_ranks ranks =
		op_rank_threads(profile, NULL, OP_THREADS_OVERALL);
	auto_free uint32_t *by_rank = op_alloc(ranks.threads.count, sizeof(*by_rank));

	for (uint32_t rank = 0; rank < ranks.threads.count; rank++)
		by_rank[rank] = add_to_lane(lanes, ranks.threads.items[rank], rank);
	lanes->lane_of = op_thread_ranks_spread(&ranks, profile, by_rank);
	return lanes;
}

void op_html_lanes_destroy(struct op_html_lanes *lanes)
{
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
