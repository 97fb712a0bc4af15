#include "pp/source/segments/select.h"

#include "libop/store/image_store.h"
#include "libutil/progress.h"
#include "libutil/units.h"
#include "pp/model/build.h"
#include "pp/source/segments/read_runs.h"
#include "pp/source/segments/selector.h"

/* A new slice begins at each step of the timeline, and wherever the mark changes. */
static uint64_t slice_key(const struct op_selector *selector, const struct op_window_info *window)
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

static uint32_t intern_slice(struct op_selector *selector, const struct op_window_info *window)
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

static void add_up_pending(struct op_selector *selector)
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
static void add_entries(struct op_selector *selector, struct op_segment_map *map,
			const struct op_window_info *window)
{
	struct op_profile *profile = selector->profile;
	uint32_t slice = intern_slice(selector, window);

	op_each (entry, &selector->entries) {
		struct op_route_key asked = { entry->key.event, entry->key.context };
		struct op_route *route = op_table_get(&selector->routes, &asked);

		if (!route->is_known)
			op_find_route(selector, map, &entry->key, false, route);
		if (route->origin == OP_NOT_SELECTED) {
			profile->provenance.left_out += route->is_arc ? 0 : entry->count;
			continue;
		}

		op_segment_map_prefetch(map, route->image, &selector->entries,
					(size_t)(entry - selector->entries.items));

		struct op_sample_key key = op_routed_key(map, route, &entry->key, window);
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

static int add_parts(struct op_selector *selector, struct op_segment_map *map,
		     const struct op_part *parts, size_t count, struct op_error *err)
{
	struct op_segment *segment = selector->segment;

	for (const struct op_part *part = parts; part < parts + count; part++) {
		const struct op_window_info *window = &segment->windows.items[part->window];

		if (!op_selects_window(selector, window))
			continue;
		if (op_segment_read_part(segment, part, &selector->entries, err) == 0)
			add_entries(selector, map, window);
		else if (!op_error_is_data_loss(err))
			return -1;
		else
			selector->profile->provenance.unreadable += part->samples;
	}
	return 0;
}

/* Where a JIT map names the code, a name depends on the window in which it was sampled. */
static bool has_jit_map(const struct op_selector *selector, const struct op_image *image)
{
	return op_image_traits(image->kind)->changes_over_time &&
	       op_image_store_has(selector->session->images_fd, &image->id, OP_KEPT_JIT);
}

/* Totals will do if all windows are wanted, and nothing depends on which one a sample is in. */
static bool can_use_totals(const struct op_selector *selector, const struct op_segment_map *map)
{
	const struct op_segment *segment = selector->segment;

	if (!segment->totals.count || selector->step_ns || selector->windows)
		return false;
	op_each (window, &segment->windows) {
		if (!op_selects_window(selector, window))
			return false;
	}
	op_each (image, &segment->images) {
		if (map->stacks && has_jit_map(selector, image))
			return false;
	}
	return true;
}

/* False if the image's parts have to be read one by one. */
static bool add_total(struct op_selector *selector, struct op_segment_map *map,
		      const struct op_part *parts, size_t count)
{
	struct op_segment *segment = selector->segment;
	const struct op_part *total = op_segment_total(segment, parts, count);
	struct op_error ignored;

	if (!total || has_jit_map(selector, &segment->images.items[total->image]) ||
	    op_segment_read_part(segment, total, &selector->entries, &ignored) < 0)
		return false;
	add_entries(selector, map, segment->windows.items);
	return true;
}

/* A part is one image's entries in one window. Parts come sorted by image. */
static int read_parts(struct op_selector *selector, struct op_error *err)
{
	struct op_segment *segment = selector->segment;
	op_auto(op_segment_map_deinit) struct op_segment_map map = { .profile = selector->profile,
								     .query = selector->query,
								     .session = selector->session,
								     .segment = segment };

	if (op_segment_map_init(&map, err) < 0)
		return -1;

	bool wants_totals = can_use_totals(selector, &map);

	for (size_t first = 0, count; first < segment->parts.count; first += count) {
		const struct op_part *parts = &segment->parts.items[first];

		count = op_segment_count_parts_of_image(segment, parts);
		op_table_clear(&selector->routes);
		if (wants_totals && add_total(selector, &map, parts, count))
			continue;
		if (add_parts(selector, &map, parts, count, err) < 0)
			return -1;
	}
	if (selector->query->wants_wakers || selector->query->wants_branches)
		return op_select_links(selector, &map, err);
	return 0;
}

static void add_event_times(struct op_selector *selector, const struct op_window_info *window)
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

static void add_to_run(struct op_selector *selector, const struct op_window_info *window)
{
	struct op_provenance *provenance = &selector->profile->provenance;
	const struct op_run *run = &selector->segment->run;

	if (!op_count_selected_events(run, &selector->query->spec))
		return;

	uint32_t index = op_intern_run(provenance, selector->recording, run->number);

	op_read_run_add_window(&provenance->runs.items[index], window);
}

/* Adds the selected windows to the provenance. Returns how many samples all windows have stored. */
static uint64_t count_windows(struct op_selector *selector)
{
	struct op_provenance *provenance = &selector->profile->provenance;
	uint64_t stored = 0;

	op_each (window, &selector->segment->windows) {
		stored += window->ledger.counts[OP_STORED];
		provenance->begins_within_window |= op_spec_begins_within(
			&selector->query->spec, window->start_ns, window->end_ns);
		op_note_mark(provenance, window, op_selects_window(selector, window));
		if (!op_selects_window(selector, window))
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

static int read_segment(struct op_selector *selector, const struct op_segment_info *info,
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

static int read_session(struct op_selector *selector, struct op_open_session *session,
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

static void finish_selection(struct op_selector *selector)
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
	op_auto(finish_selection) struct op_selector selector = { .profile = profile,
								  .query = query };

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
	op_auto(finish_selection) struct op_selector selector = {
		.profile = profile,
		.query = query,
		.windows = segment->windows.items + first,
		.window_count = count,
		.session = session,
		.segment = segment,
	};

	return read_parts(&selector, err) < 0 ? op_fail_within(err, "%s", session->path) : 0;
}
