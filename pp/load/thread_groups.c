#include "pp/load/thread_groups.h"

#include <ctype.h>

#include "pp/model/labels.h"

struct pool_key {
	uint32_t program;
	uint32_t pattern;
};

struct pool {
	struct pool_key key;
	uint32_t first_name; /* plus one */
	bool has_other_names;
};

/* The pattern is a glob for thread:, unless the name has such characters itself. */
static uint32_t pattern_of(struct op_string_pool *strings, uint32_t name)
{
	auto_buffer struct op_buffer pattern = { 0 };
	bool is_in_number = false;

	for (const char *at = op_string_pool_text(strings, name); *at; at++) {
		bool is_digit = isdigit((unsigned char)*at);

		if (!is_digit || !is_in_number)
			op_buffer_append(&pattern, is_digit ? "*" : at, 1);
		is_in_number = is_digit;
	}
	return op_string_pool_add(strings, op_buffer_text(&pattern));
}

void op_name_thread_pools(struct op_profile *profile)
{
	auto_free uint32_t *pool_of = op_alloc(profile->origins.count, sizeof(*pool_of));
	OP_TABLE(struct pool) pools = { 0 };

	for (size_t i = 0; i < profile->origins.count; i++) {
		const struct op_origin_key *origin = &profile->origins.items[i].key;
		struct pool_key key = { origin->program,
					pattern_of(&profile->strings, origin->comm) };

		pool_of[i] = op_table_intern(&pools, &key);

		struct pool *pool = &pools.items[pool_of[i]];

		pool->first_name = pool->first_name ?: origin->comm + 1;
		pool->has_other_names |= pool->first_name != origin->comm + 1;
	}
	for (size_t i = 0; i < profile->origins.count; i++) {
		struct op_origin *origin = &profile->origins.items[i];
		const struct pool *pool = &pools.items[pool_of[i]];

		origin->pool = pool->has_other_names ? pool->key.pattern : origin->key.comm;
	}
	op_table_deinit(&pools);
}

static uint32_t command_of(struct op_profile *profile, const struct op_origin *origin)
{
	uint32_t process = op_origin_process(profile, origin);

	return op_string_pool_add(&profile->strings,
				  process ? profile->tasks.processes.items[process - 1].command :
					    OP_UNKNOWN_NAME);
}

/*
 * The keys are changed in place. Origins that become equal are not merged, since views add them up.
 */
int op_group_by_task(struct op_profile *profile, struct op_error *err)
{
	if (profile->grouped_by == OP_GROUPED_BY_PROCESS && profile->samples.count &&
	    !profile->tasks.processes.count)
		return op_fail(err, "this recording has no processes; operf keeps them, and the "
				    "daemon does with --arguments, --wall or --separate=thread");
	op_each (origin, &profile->origins) {
		if (profile->grouped_by == OP_GROUPED_BY_THREAD)
			origin->key.application = origin->pool;
		else if (profile->grouped_by == OP_GROUPED_BY_PROCESS)
			origin->key.application = command_of(profile, origin);
	}
	return 0;
}

static bool asks_for_waits(const struct op_spec *spec)
{
	static const enum op_tag tags[] = { OP_TAG_THREAD, OP_TAG_COMM, OP_TAG_TID, OP_TAG_REASON };

	for (size_t i = 0; i < OP_COUNT_OF(tags); i++) {
		if (spec->lists[tags[i]].count)
			return true;
	}
	return false;
}

static bool is_idle(const struct op_profile *profile, const struct op_origin_key *origin)
{
	return origin->thread && !profile->tasks.threads.items[origin->thread - 1].has_worked;
}

static bool is_worth_folding(const struct op_profile *profile)
{
	bool has_idle = false;
	bool has_others = false;

	op_each (sample, &profile->samples) {
		if (is_idle(profile, &op_sample_origin(profile, sample)->key))
			has_idle = true;
		else
			has_others = true;
	}
	return has_idle && has_others && !asks_for_waits(profile->provenance.spec);
}

void op_fold_idle_threads(struct op_profile *profile)
{
	if (!is_worth_folding(profile))
		return;

	uint32_t name = op_string_pool_add(&profile->strings, OP_IDLE_THREADS_NAME);
	uint32_t label = op_intern_label(profile, OP_IDLE_THREADS_NAME);

	op_each (sample, &profile->samples) {
		struct op_origin *origin = &profile->origins.items[sample->key.origin];

		if (!is_idle(profile, &origin->key))
			continue;
		origin->key.application = origin->key.program = origin->pool = name;
		sample->key.location = label;
		if (sample->key.stack != OP_NO_STACK)
			sample->key.stack = OP_ROOT_NOT_SAMPLED;
	}
}
