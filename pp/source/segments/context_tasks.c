#include "pp/source/segments/context_tasks.h"

#include "libutil/escape.h"

/* A collector records no more, so further ancestors come from damage. */
enum { MOST_ANCESTORS = 256 };

static uint64_t number_in(struct op_cursor set, enum op_attribute_key key)
{
	return op_attributes_find(set, key, OP_VALUE_NUMBER).number;
}

static struct op_cursor set_in(const struct op_segment *segment, struct op_cursor set,
			       enum op_attribute_key key)
{
	return op_segment_attributes(segment, op_attributes_find(set, key, OP_VALUE_SET).number);
}

struct op_activity op_context_activity(const struct op_segment *segment,
				       const struct op_context *context)
{
	struct op_cursor set = op_segment_attributes(segment, context->attributes);
	struct op_activity activity = { .state = OP_MIN(number_in(set, OP_KEY_THREAD_STATE),
							OP_THREAD_WAITING) };
	const char *reason = op_attributes_find(set, OP_KEY_WAIT_REASON, OP_VALUE_TEXT).text;

	if (activity.state == OP_THREAD_WAITING)
		snprintf(activity.reason, sizeof(activity.reason), "%s",
			 *reason ? reason : op_wait_reason_names[OP_REASON_UNKNOWN]);
	return activity;
}

/*
 * A description from after the exec beats one inherited at the fork. Then one with arguments wins.
 */
static unsigned rank_of(struct op_cursor set)
{
	return 1 + 2 * !number_in(set, OP_KEY_IS_FORK) +
	       !!op_attributes_find(set, OP_KEY_ARGUMENT, OP_VALUE_TEXT).key;
}

static const char *command_in(struct op_profile *profile, struct op_cursor set)
{
	const char *name = op_attributes_find(set, OP_KEY_PROCESS_NAME, OP_VALUE_TEXT).text;
	auto_vector OP_VECTOR(const char *) arguments = { 0 };
	struct op_attribute attribute;

	while (op_attributes_next(&set, &attribute)) {
		if (attribute.key == OP_KEY_ARGUMENT && attribute.type == OP_VALUE_TEXT)
			op_vector_push(&arguments, attribute.text);
	}

	/* A title that a program has given itself is one argument, and reads better unquoted. */
	if (arguments.count <= 1)
		return op_string_pool_keep(&profile->strings,
					   arguments.count ? arguments.items[0] : name);

	auto_free char *line = op_shell_line(arguments.items, arguments.count);

	return op_string_pool_keep(&profile->strings, line);
}

static uint32_t intern_process(struct op_profile *profile, const struct op_segment *segment,
			       struct op_cursor set, unsigned depth)
{
	if (!set.left || depth > MOST_ANCESTORS)
		return OP_NO_PROCESS;

	/* The parent comes first and so has the lower index, which rules out cycles. */
	uint32_t parent =
		intern_process(profile, segment, set_in(segment, set, OP_KEY_PARENT), depth + 1);
	struct op_process_key key = { number_in(set, OP_KEY_PID),
				      number_in(set, OP_KEY_START_TIME) };
	uint32_t index = op_table_intern(&profile->tasks.processes, &key);
	struct op_profile_process *process = &profile->tasks.processes.items[index];

	if (!process->parent && parent <= index)
		process->parent = parent;
	if (rank_of(set) > process->rank) {
		process->rank = rank_of(set);
		process->command = command_in(profile, set);
	}
	return index + 1;
}

uint32_t op_intern_thread(struct op_profile *profile, const struct op_segment *segment,
			  const struct op_context *context)
{
	if (!(context->flags & (OP_CONTEXT_HAS_THREAD | OP_CONTEXT_KNOWS_THREAD)))
		return OP_NO_THREAD;

	struct op_cursor set = op_segment_attributes(segment, context->attributes);
	struct op_thread_key key = { context->tgid, context->tid,
				     intern_process(profile, segment,
						    set_in(segment, set, OP_KEY_PROCESS), 0) };

	return op_table_intern(&profile->tasks.threads, &key) + 1;
}
