/* Decides whether a query selects an entry, and which origin and key it gets in the profile. */
#include "pp/model/build.h"
#include "pp/source/segments/context_tasks.h"
#include "pp/source/segments/read_runs.h"
#include "pp/source/segments/select.h"
#include "pp/source/segments/selector.h"

/*
 * Every sample is recorded with its application. --separate=lib and --separate=kernel only decide,
 * here, whether libraries and the kernel are shown under it.
 */
static bool counts_under_application(const struct op_query *query, const struct op_segment *segment,
				     const struct op_image *image)
{
	unsigned separation = segment->run.separation;

	if (op_query_shows_all_applications(query) || op_image_traits(image->kind)->is_per_process)
		return true;
	if (op_image_is_kernel_code(image->kind))
		return separation & OP_SEPARATE_KERNEL;
	return separation & (OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL);
}

static struct op_origin_key merged_origin(unsigned merge, const struct op_context *context)
{
	struct op_origin_key origin = {
		.flags = context->flags & ~(uint32_t)(OP_CONTEXT_ARCS | OP_CONTEXT_KNOWS_THREAD),
		.application = OP_NO_APPLICATION,
	};

	if (context->flags & OP_CONTEXT_KNOWS_THREAD)
		merge |= OP_MERGE_TGID | OP_MERGE_TID;
	if (merge & OP_MERGE_CPU)
		origin.flags &= ~(uint32_t)OP_CONTEXT_HAS_CPU;
	else
		origin.cpu = context->cpu;
	if (merge & OP_MERGE_TGID)
		origin.flags &= ~(uint32_t)OP_CONTEXT_HAS_THREAD;
	else
		origin.tgid = context->tgid;
	if (!(merge & OP_MERGE_TID))
		origin.tid = context->tid;
	return origin;
}

bool op_query_selects(const struct op_query *query, const struct op_segment *segment,
		      const struct op_entry_key *key)
{
	const struct op_image *image = &segment->images.items[key->image];
	const struct op_context *context = &segment->contexts.items[key->context];
	const char *const *strings = segment->strings.items;
	const char *application = counts_under_application(query, segment, image) ?
					  strings[context->application] :
					  image->path;
	struct op_activity activity = op_context_activity(segment, context);
	bool is_running = activity.state == OP_THREAD_RUNNING;
	auto_free char *label = is_running ? op_build_label(image) : op_label_of(&activity);
	const char *path = is_running ? image->path : label;

	return op_spec_allows_state(&query->spec, activity.state, activity.reason) &&
	       op_spec_allows_event(&query->spec, &segment->run.events.items[key->event]) &&
	       op_spec_allows_context(&query->spec, context) &&
	       op_spec_allows_host(&query->spec, segment->run.host) &&
	       op_spec_allows_task(&query->spec, strings[context->comm],
				   strings[context->cgroup]) &&
	       op_spec_allows_images(&query->spec, application, path, label) &&
	       (!query->exclude_dependent || strcmp(application, path) == 0);
}

static void keep_whole_context(struct op_selector *selector, const struct op_context *context,
			       bool under_application, struct op_origin_key *origin)
{
	struct op_string_pool *pool = &selector->profile->strings;
	const char *const *strings = selector->segment->strings.items;

	origin->application = op_string_pool_add(pool, strings[context->application]);
	origin->comm = op_string_pool_add(pool, strings[context->comm]);
	origin->cgroup = op_string_pool_add(pool, strings[context->cgroup]);
	origin->flags |= under_application ? 0 : OP_ORIGIN_NOT_SEPARATE;
}

/* Returns the name that --by puts in place of the application, or NULL if that is not known yet. */
static const char *group_of(const struct op_selector *selector, const struct op_context *context,
			    const struct op_activity *activity)
{
	const struct op_segment *segment = selector->segment;

	switch (selector->query->grouped_by) {
	case OP_GROUPED_BY_COMM:
		return segment->strings.items[context->comm];
	case OP_GROUPED_BY_CGROUP:
		return segment->strings.items[context->cgroup];
	case OP_GROUPED_BY_HOST:
		return segment->run.host;
	case OP_GROUPED_BY_STATE:
	case OP_GROUPED_BY_REASON:
		return op_activity_group(activity, selector->query->grouped_by);
	default:
		return NULL;
	}
}

static uint32_t intern_origin(struct op_selector *selector, const struct op_entry_key *key,
			      const struct op_activity *activity, uint32_t thread)
{
	struct op_profile *profile = selector->profile;
	const struct op_query *query = selector->query;
	const struct op_segment *segment = selector->segment;
	const struct op_context *context = &segment->contexts.items[key->context];
	const char *application = segment->strings.items[context->application];
	const char *group = group_of(selector, context, activity);
	bool under_application =
		counts_under_application(query, segment, &segment->images.items[key->image]);
	struct op_origin_key origin = merged_origin(query->merge, context);

	origin.event = op_intern_event(profile, query, &segment->run.events.items[key->event]);
	origin.thread = thread;
	if (query->wants_runs)
		origin.run = op_intern_run(&profile->provenance, selector->recording,
					   segment->run.number);
	if (query->wants_threads) {
		origin.comm = op_string_pool_add(&profile->strings,
						 segment->strings.items[context->comm]);
		origin.program = op_string_pool_add(&profile->strings, application);
	}
	if (selector->windows)
		keep_whole_context(selector, context, under_application, &origin);
	else if (group)
		origin.application = op_string_pool_add(&profile->strings, group);
	else if (under_application && !(query->merge & OP_MERGE_LIBRARIES))
		origin.application = op_string_pool_add(&profile->strings, application);
	return op_table_intern(&profile->origins, &origin);
}

/* Keeping threads apart costs memory, so it is done only for the views that need it. */
static uint32_t note_thread(struct op_selector *selector, const struct op_entry_key *key,
			    const struct op_activity *activity)
{
	const struct op_segment *segment = selector->segment;
	const struct op_query *query = selector->query;
	bool may_be_idle = query->folds_idle_threads &&
			   op_event_is_wall_time(&segment->run.events.items[key->event]);

	if (!query->wants_threads && !may_be_idle)
		return OP_NO_THREAD;

	uint32_t thread = op_intern_thread(selector->profile, segment,
					   &segment->contexts.items[key->context]);

	if (thread && activity->state != OP_THREAD_WAITING)
		selector->profile->tasks.threads.items[thread - 1].has_worked = true;
	return thread;
}

void op_find_route(struct op_selector *selector, struct op_segment_map *map,
		   const struct op_entry_key *key, bool is_waker, struct op_route *route)
{
	struct op_profile *profile = selector->profile;
	const struct op_query *query = selector->query;
	const struct op_segment *segment = selector->segment;
	const struct op_image *image = &segment->images.items[key->image];
	const struct op_context *context = &segment->contexts.items[key->context];
	struct op_activity activity = op_context_activity(segment, context);
	uint32_t thread = note_thread(selector, key, &activity);

	route->is_known = true;
	route->is_arc = context->flags & OP_CONTEXT_ARCS;
	route->origin = OP_NOT_SELECTED;
	op_intern_event(profile, query, &segment->run.events.items[key->event]);
	op_string_pool_add(&profile->provenance.recorded_applications,
			   counts_under_application(query, segment, image) ?
				   segment->strings.items[context->application] :
				   image->path);
	if ((route->is_arc && !query->wants_stacks) ||
	    !(is_waker || op_query_selects(query, segment, key)))
		return;
	route->origin = intern_origin(selector, key, &activity, thread);
	route->image = op_segment_map_image(map, key->image);
	if (activity.state != OP_THREAD_RUNNING) {
		auto_free char *label = op_label_of(&activity);

		route->label = op_intern_label(profile, label) + 1;
	}
}

struct op_sample_key op_labelled_key(struct op_segment_map *map, const struct op_route *route,
				     const struct op_entry_key *key,
				     const struct op_window_info *window)
{
	struct op_profile *profile = map->profile;
	struct op_sample_key labelled = { route->origin, route->label - 1, OP_NO_STACK, 0 };

	if (!map->stacks)
		return labelled;

	/* The sampled frame becomes the label's caller. In the kernel, it was making a call. */
	bool is_return_address =
		key->offset &&
		op_image_is_kernel_code(profile->images.items[route->image].image.kind);
	uint32_t innermost = op_segment_map_location(
		map, route->image, key->offset - is_return_address, window, key->moment);

	labelled.stack = op_intern_stack(
		profile, op_segment_map_stack(map, key->caller, window, key->moment), innermost);
	return labelled;
}
