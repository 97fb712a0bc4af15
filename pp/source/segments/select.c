#include "pp/source/segments/select.h"

#include "libutil/progress.h"
#include "libutil/units.h"
#include "pp/model/build.h"
#include "pp/source/segments/context_tasks.h"
#include "pp/source/segments/read_runs.h"
#include "pp/source/segments/segment_map.h"

#define NOT_SELECTED UINT32_MAX

struct route_key {
	uint32_t event;
	uint32_t context;
};

/*
 * Caches the query's verdict on an event and a context: whether their entries are selected, and
 * under which origin. It holds for one image of one segment.
 */
struct route {
	struct route_key key;
	bool is_known;
	bool is_arc;
	uint32_t origin; /* or NOT_SELECTED */
	uint32_t image;
	uint32_t label; /* its location plus one, or 0 for a running thread */
};

/* The same for one end of a branch, which may be in any image of the segment. */
struct branch_verdict {
	struct {
		uint64_t image;
		struct route_key route;
	} key;
	bool is_known;
	bool is_selected;
};

struct selector {
	struct op_profile *profile;
	const struct op_query *query;
	OP_TABLE(struct op_profile_sample) samples;
	OP_TABLE(struct op_profile_sample) arcs;
	struct op_entries entries;

	/* A part's selected entries, gathered so that their hash lookups can be prefetched. */
	OP_VECTOR(struct op_profile_sample) pending;

	uint64_t step_ns; /* of the timeline, or 0 */

	/* Set by op_select_windows: read just these windows, each into a slice of its own. */
	const struct op_window_info *windows;
	size_t window_count;

	uint32_t recording; /* the index of the session */
	const struct op_open_session *session;
	struct op_segment *segment;
	OP_TABLE(struct route) routes;
	OP_TABLE(struct branch_verdict) branch_verdicts;
};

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

static void keep_whole_context(struct selector *selector, const struct op_context *context,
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
static const char *group_of(const struct selector *selector, const struct op_context *context,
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

static uint32_t intern_origin(struct selector *selector, const struct op_entry_key *key,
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
static uint32_t note_thread(struct selector *selector, const struct op_entry_key *key,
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

/* A waker is wanted whatever the query says of it, if the thread that it woke is. */
static void find_route(struct selector *selector, struct op_segment_map *map,
		       const struct op_entry_key *key, bool is_waker, struct route *route)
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
	route->origin = NOT_SELECTED;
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

/* A label goes inside the innermost frame, which was in a call if it is the kernel's. */
static struct op_sample_key labelled_key(struct op_segment_map *map, const struct route *route,
					 const struct op_entry_key *key,
					 const struct op_window_info *window)
{
	struct op_profile *profile = map->profile;
	struct op_sample_key labelled = { route->origin, route->label - 1, OP_NO_STACK, 0 };

	if (!map->stacks)
		return labelled;

	bool is_return_address =
		key->offset &&
		op_image_is_kernel_code(profile->images.items[route->image].image.kind);
	uint32_t innermost = op_segment_map_location(
		map, route->image, key->offset - is_return_address, window, key->moment);

	labelled.stack = op_intern_stack(
		profile, op_segment_map_stack(map, key->caller, window, key->moment), innermost);
	return labelled;
}

static inline struct op_sample_key sample_key(struct op_segment_map *map, const struct route *route,
					      const struct op_entry_key *key,
					      const struct op_window_info *window)
{
	if (route->label)
		return labelled_key(map, route, key, window);
	return (struct op_sample_key){
		.origin = route->origin,
		.location = op_segment_map_location(map, route->image, key->offset, window,
						    key->moment),
		.stack = op_segment_map_stack(map, key->caller, window, key->moment),
	};
}

/* A slice begins with a step of the timeline, or with a mark. */
static uint64_t slice_key(const struct selector *selector, const struct op_window_info *window)
{
	uint64_t step_start = window->start_ns / selector->step_ns * selector->step_ns;

	for (; window > selector->segment->windows.items && window[-1].start_ns >= step_start &&
	       window[-1].start_ns <= window->start_ns;
	     window--) {
		if (window[-1].mark != window->mark)
			return window->start_ns;
	}
	return step_start;
}

static uint32_t intern_slice(struct selector *selector, const struct op_window_info *window)
{
	if (!selector->step_ns)
		return selector->windows ? (uint32_t)(window - selector->windows) : 0;

	uint64_t key = slice_key(selector, window);
	struct op_slice *slice = op_table_get(&selector->profile->slices, &key);

	slice->start_ns =
		slice->end_ns ? OP_MIN(slice->start_ns, window->start_ns) : window->start_ns;
	slice->end_ns = OP_MAX(slice->end_ns, window->end_ns);
	return (uint32_t)(slice - selector->profile->slices.items);
}

static void add_up_pending(struct selector *selector)
{
	enum { SLOT_AHEAD = 16, ITEM_AHEAD = 8 };
	const struct op_profile_sample *pending = selector->pending.items;

	for (size_t i = 0; i < selector->pending.count; i++) {
		if (i + SLOT_AHEAD < selector->pending.count) {
			op_table_fetch_slot(&selector->samples, &pending[i + SLOT_AHEAD].key);
			op_table_fetch_item(&selector->samples, &pending[i + ITEM_AHEAD].key);
		}
		op_amount_add(&op_table_get(&selector->samples, &pending[i].key)->amount,
			      pending[i].amount);
	}
	selector->pending.count = 0;
}

/* Turns the entries of the part that was just read into samples of the profile. */
static void add_entries(struct selector *selector, struct op_segment_map *map,
			const struct op_window_info *window)
{
	struct op_profile *profile = selector->profile;
	uint32_t slice = intern_slice(selector, window);

	op_each (entry, &selector->entries) {
		struct route_key asked = { entry->key.event, entry->key.context };
		struct route *route = op_table_get(&selector->routes, &asked);

		if (!route->is_known)
			find_route(selector, map, &entry->key, false, route);
		if (route->origin == NOT_SELECTED) {
			profile->provenance.left_out += route->is_arc ? 0 : entry->count;
			continue;
		}

		op_segment_map_prefetch(map, route->image, &selector->entries,
					(size_t)(entry - selector->entries.items));

		struct op_sample_key key = sample_key(map, route, &entry->key, window);
		struct op_amount amount = { entry->count, entry->weight };
		uint32_t event = profile->origins.items[route->origin].key.event;

		key.slice = slice;
		if (route->is_arc) {
			if (key.stack >= OP_FIRST_NODE)
				op_amount_add(&op_table_get(&selector->arcs, &key)->amount, amount);
			continue;
		}
		op_vector_push(&selector->pending, ((struct op_profile_sample){ key, amount }));
		op_amount_add(&profile->events.items[event].selected, amount);
	}
	add_up_pending(selector);
}

static bool is_window_selected(const struct selector *selector, const struct op_window_info *window)
{
	if (selector->windows)
		return window >= selector->windows &&
		       window < selector->windows + selector->window_count;
	return op_spec_allows_window(&selector->query->spec, window->start_ns, window->end_ns,
				     window->mark);
}

static void add_wakeup(struct selector *selector, struct op_segment_map *map,
		       const struct op_window_info *window, const struct op_link *link)
{
	struct route waiter = { 0 };
	struct route waker = { 0 };

	find_route(selector, map, &link->key.to, false, &waiter);
	if (waiter.origin == NOT_SELECTED)
		return;
	find_route(selector, map, &link->key.from, true, &waker);

	struct op_wakeup wakeup = { .key = { sample_key(map, &waiter, &link->key.to, window),
					     sample_key(map, &waker, &link->key.from, window) } };

	op_table_get(&selector->profile->wakeups, &wakeup.key)->ns += link->weight;
}

static bool selects_branch_end(struct selector *selector, const struct op_entry_key *end)
{
	const struct branch_verdict asked = { .key = { end->image, { end->event, end->context } } };
	struct branch_verdict *verdict = op_table_get(&selector->branch_verdicts, &asked.key);

	if (!verdict->is_known)
		verdict->is_selected = op_query_selects(selector->query, selector->segment, end);
	verdict->is_known = true;
	return verdict->is_selected;
}

static uint32_t locate_branch_end(struct op_segment_map *map, const struct op_window_info *window,
				  const struct op_entry_key *end)
{
	return op_segment_map_location(map, op_segment_map_image(map, end->image), end->offset,
				       window, end->moment);
}

/* A branch is wanted if either of its ends is. */
static void add_transfer(struct selector *selector, struct op_segment_map *map,
			 const struct op_window_info *window, const struct op_link *link)
{
	struct op_profile *profile = selector->profile;

	if (!selects_branch_end(selector, &link->key.from) &&
	    !selects_branch_end(selector, &link->key.to))
		return;

	struct op_transfer asked = { .key.from = locate_branch_end(map, window, &link->key.from) };

	asked.key.to = locate_branch_end(map, window, &link->key.to);

	struct op_transfer *transfer = link->key.kind == OP_LINK_BRANCH ?
					       op_table_get(&profile->branches, &asked.key) :
					       op_table_get(&profile->straight_runs, &asked.key);

	transfer->count += link->count;
	transfer->mispredicted += link->weight;
}

static int read_links(struct selector *selector, struct op_segment_map *map, struct op_error *err)
{
	const struct op_query *query = selector->query;
	auto_vector struct op_links links = { 0 };

	op_table_clear(&selector->branch_verdicts);
	op_each (window, &selector->segment->windows) {
		if (!is_window_selected(selector, window))
			continue;
		if (op_segment_read_links(selector->segment, window, &links, err) < 0) {
			if (!op_error_is_data_loss(err))
				return -1;
			op_profile_warn(selector->profile, "some %s are missing: %s",
					query->wants_wakers ? "wakers" : "branches", err->message);
			continue;
		}
		op_each (link, &links) {
			uint64_t kind = link->key.kind;

			if (query->wants_wakers && kind == OP_LINK_WAKEUP)
				add_wakeup(selector, map, window, link);
			if (query->wants_branches &&
			    (kind == OP_LINK_BRANCH || kind == OP_LINK_FALL_THROUGH))
				add_transfer(selector, map, window, link);
		}
	}
	return 0;
}

/* A part is one image's entries in one window. Parts come sorted by image. */
static int read_parts(struct selector *selector, struct op_error *err)
{
	struct op_segment *segment = selector->segment;
	op_auto(op_segment_map_deinit) struct op_segment_map map = { .profile = selector->profile,
								     .query = selector->query,
								     .session = selector->session,
								     .segment = segment };

	if (op_segment_map_init(&map, err) < 0)
		return -1;
	op_each (part, &segment->parts) {
		if (part == segment->parts.items || part[-1].image != part->image)
			op_table_clear(&selector->routes);
		if (!is_window_selected(selector, &segment->windows.items[part->window]))
			continue;
		if (op_segment_read_part(segment, part, &selector->entries, err) == 0)
			add_entries(selector, &map, &segment->windows.items[part->window]);
		else if (!op_error_is_data_loss(err))
			return -1;
		else
			selector->profile->provenance.unreadable += part->samples;
	}
	if (selector->query->wants_wakers || selector->query->wants_branches)
		return read_links(selector, &map, err);
	return 0;
}

static void add_event_times(struct selector *selector, const struct op_window_info *window)
{
	const struct op_segment *segment = selector->segment;

	for (size_t i = 0; i < OP_MIN(window->event_time_count, segment->run.events.count); i++) {
		uint32_t event = op_intern_event(selector->profile, selector->query,
						 &segment->run.events.items[i]);
		struct op_event_time *total = &selector->profile->events.items[event].time;
		struct op_event_time part =
			segment->event_times.items[window->first_event_time + i];

		total->enabled_ns += part.enabled_ns;
		total->running_ns += part.running_ns;
	}
}

static void add_to_run(struct selector *selector, const struct op_window_info *window)
{
	struct op_provenance *provenance = &selector->profile->provenance;
	const struct op_run *run = &selector->segment->run;

	if (!op_count_selected_events(run, &selector->query->spec))
		return;

	uint32_t index = op_intern_run(provenance, selector->recording, run->number);

	op_read_run_add_window(&provenance->runs.items[index], window);
}

/* Adds the selected windows to the provenance. Returns how many samples all windows have stored. */
static uint64_t count_windows(struct selector *selector)
{
	struct op_provenance *provenance = &selector->profile->provenance;
	uint64_t stored = 0;

	op_each (window, &selector->segment->windows) {
		stored += window->ledger.counts[OP_STORED];
		provenance->begins_within_window |= op_spec_begins_within(
			&selector->query->spec, window->start_ns, window->end_ns);
		op_note_mark(provenance, window, is_window_selected(selector, window));
		if (!is_window_selected(selector, window))
			continue;
		op_ledger_add(&provenance->ledger, &window->ledger);
		add_event_times(selector, window);
		add_to_run(selector, window);
		if (!provenance->window_count++ || window->start_ns < provenance->start_ns)
			provenance->start_ns = window->start_ns;
		provenance->end_ns = OP_MAX(provenance->end_ns, window->end_ns);
	}
	return stored;
}

/* read_segment returns this if the segment was merged or dropped before any of it was read. */
enum { RETIRED = 1 };

static int read_segment(struct selector *selector, const struct op_segment_info *info,
			struct op_error *err)
{
	struct op_profile *profile = selector->profile;
	struct op_provenance *provenance = &profile->provenance;
	const struct op_open_session *session = selector->session;
	auto_segment struct op_segment *segment = op_session_open_segment(session, info, err);
	uint64_t unreadable_before = provenance->unreadable;

	selector->segment = segment;
	if (segment ? read_parts(selector, err) < 0 : !op_error_is_data_loss(err))
		return op_fail_within(err, "%s/%s", session->path,
				      op_segment_name(info->number).text);

	bool is_whole =
		segment && !segment->damaged_blocks && provenance->unreadable == unreadable_before;

	if (!is_whole && op_session_has_retired(session, info))
		return segment ? op_fail_as_changing(session, err) : RETIRED;

	uint64_t stored = segment ? count_windows(selector) : 0;

	/* The manifest knows what a closed segment held, even where its windows are gone. */
	if (info->samples > stored) {
		provenance->unreadable += info->samples - stored;
		provenance->ledger.counts[OP_RECEIVED] += info->samples - stored;
		provenance->ledger.counts[OP_STORED] += info->samples - stored;
	}

	uint64_t unreadable = provenance->unreadable - unreadable_before;

	if (!is_whole || unreadable)
		op_profile_warn(
			profile, "%s/%s is damaged, and %s%s %s cannot be read", session->path,
			op_segment_name(info->number).text, info->next_sequence ? "" : "at least ",
			op_show_count(unreadable).text, op_plural(unreadable, "sample", "samples"));
	return 0;
}

static int read_session(struct selector *selector, struct op_open_session *session,
			struct op_error *err)
{
	const struct op_manifest *manifest = &session->manifest;
	const struct op_spec *spec = &selector->query->spec;

	selector->session = session;
	op_each (run, &manifest->runs) {
		for (size_t i = 0; op_run_is_in_range(manifest, run, spec) && i < run->events.count;
		     i++)
			op_intern_event(selector->profile, selector->query, &run->events.items[i]);
	}
	for (size_t next = 0; next < manifest->segments.count;) {
		const struct op_segment_info *info = &manifest->segments.items[next++];

		if (!op_segment_is_in_range(info, spec))
			continue;
		op_progress("reading segment %zu of %zu", next, manifest->segments.count);

		int result = read_segment(selector, info, err);

		if (result < 0 ||
		    (result == RETIRED &&
		     op_session_catch_up(session, info->first_sequence, &next, err) < 0))
			return -1;
	}
	op_finish_runs(&selector->profile->provenance, selector->recording++, session, spec);
	return 0;
}

static uint64_t choose_step(const struct op_sessions *sessions, const struct op_spec *spec)
{
	uint64_t first = UINT64_MAX;
	uint64_t last = 0;
	uint64_t window_ns = 0;

	op_each (session, sessions) {
		op_each (run, &session->manifest.runs)
			window_ns = OP_MAX(window_ns, run->window_ns);
		op_each (info, &session->manifest.segments) {
			uint64_t longest = OP_MIN(info->start_ns + OP_SEGMENT_SPAN,
						  op_clock_ns(CLOCK_REALTIME));

			first = OP_MIN(first, info->start_ns);
			last = OP_MAX(last, info->end_ns ?: OP_MAX(longest, info->start_ns));
		}
	}
	first = OP_MAX(first, spec->since_ns);
	last = OP_MIN(last, spec->until_ns ?: UINT64_MAX);
	return op_timeline_step(last - OP_MIN(first, last), window_ns ?: OP_SECOND);
}

static void finish_selection(struct selector *selector)
{
	struct op_profile *profile = selector->profile;

	profile->samples.count = selector->samples.count;
	profile->samples.capacity = selector->samples.count;
	profile->samples.items = op_take(&selector->samples.items);
	op_table_deinit(&selector->samples);
	op_each (arc, &selector->arcs)
		op_vector_push(&profile->arcs, *arc);
	op_table_deinit(&selector->arcs);
	op_table_deinit(&selector->routes);
	op_table_deinit(&selector->branch_verdicts);
	op_vector_deinit(&selector->entries);
	op_vector_deinit(&selector->pending);
}

int op_select_samples(struct op_profile *profile, const struct op_query *query,
		      struct op_sessions *sessions, struct op_error *err)
{
	op_auto(finish_selection) struct selector selector = { .profile = profile, .query = query };

	if (query->wants_timeline)
		selector.step_ns = choose_step(sessions, &query->spec);
	op_each (session, sessions) {
		if (read_session(&selector, session, err) < 0)
			return -1;
	}
	return 0;
}

int op_select_windows(struct op_profile *profile, const struct op_query *query,
		      const struct op_open_session *session, struct op_segment *segment,
		      size_t first, size_t count, struct op_error *err)
{
	op_auto(finish_selection) struct selector selector = {
		.profile = profile,
		.query = query,
		.windows = segment->windows.items + first,
		.window_count = count,
		.session = session,
		.segment = segment,
	};

	return read_parts(&selector, err) < 0 ? op_fail_within(err, "%s", session->path) : 0;
}
