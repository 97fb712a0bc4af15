#include "pp/view/stacks/timeline.h"

#include "pp/model/labels.h"
#include "pp/view/filters.h"
#include "pp/view/layout.h"

static int compare_slices(const void *left, const void *right, void *context)
{
	const struct op_slice *slices = context;

	return OP_COMPARE(slices[*(const uint32_t *)left].key,
			  slices[*(const uint32_t *)right].key);
}

/* Makes a step of each slice. Returns the step of each, which the caller frees. */
static uint32_t *add_steps(struct op_timeline *timeline)
{
	const struct op_profile *profile = timeline->profile;
	uint32_t *step_of = op_alloc(profile->slices.count, sizeof(*step_of));
	auto_vector OP_VECTOR(uint32_t) order = { 0 };

	timeline->start_ns = UINT64_MAX;
	for (uint32_t i = 0; i < profile->slices.count; i++) {
		timeline->start_ns = OP_MIN(timeline->start_ns, profile->slices.items[i].start_ns);
		op_vector_push(&order, i);
	}
	op_vector_sort_with(&order, compare_slices, profile->slices.items);
	op_each (index, &order) {
		const struct op_slice *slice = &profile->slices.items[*index];
		struct op_time_step *step = op_vector_add(&timeline->steps);

		/* A window can have no length, as in OProfile's recordings. */
		step->start_ns = slice->start_ns - timeline->start_ns;
		step->end_ns = OP_MAX(slice->end_ns, slice->start_ns + OP_MILLISECOND) -
			       timeline->start_ns;

		/* The windows of different hosts or sessions overlap. */
		if (step != timeline->steps.items)
			step[-1].end_ns = OP_MIN(step[-1].end_ns, step->start_ns);
		step_of[*index] = (uint32_t)timeline->steps.count - 1;
	}
	return step_of;
}

static void add_entries(struct op_timeline *timeline, const bool *is_wanted,
			const uint32_t *step_of)
{
	const struct op_profile *profile = timeline->profile;

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];

		if (!is_wanted[i] || !sample->amount.weight)
			continue;
		*op_vector_add(&timeline->entries) = (struct op_step_entry){
			.track = timeline->tracks.by_origin[sample->key.origin],
			.step = step_of[sample->key.slice],
			.state = op_sample_activity(profile, sample).state,
			.node = op_frame_tree_add(&timeline->tree, sample),
			.weight = sample->amount.weight,
		};
	}
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct op_step_entry *a = left;
	const struct op_step_entry *b = right;
	const uint32_t *places = context;

	if (a->track != b->track)
		return OP_COMPARE(a->track, b->track);
	if (a->step != b->step)
		return OP_COMPARE(a->step, b->step);
	return OP_COMPARE(a->state, b->state) ?: OP_COMPARE(places[a->node], places[b->node]);
}

static void sort_and_add_up(struct op_timeline *timeline, uint32_t *places)
{
	struct op_step_entry *items = timeline->entries.items;
	size_t kept = 0;

	op_vector_sort_with(&timeline->entries, compare_entries, places);
	op_each (entry, &timeline->entries) {
		if (kept && compare_entries(&items[kept - 1], entry, places) == 0)
			items[kept - 1].weight += entry->weight;
		else
			items[kept++] = *entry;
	}
	timeline->entries.count = kept;
}

static bool is_too_large(const struct op_timeline *timeline, struct op_timeline_format format)
{
	size_t frames = 0;

	op_each (entry, &timeline->entries)
		frames += timeline->tree.nodes.items[entry->node].depth;
	return timeline->entries.count > format.most_entries || frames > format.most_frames;
}

static void join_pairs_of_steps(struct op_timeline *timeline)
{
	struct op_time_step *steps = timeline->steps.items;
	size_t count = timeline->steps.count;

	for (size_t first = 0; first < count; first += 2) {
		size_t second = OP_MIN(first + 1, count - 1);

		steps[first / 2] =
			(struct op_time_step){ steps[first].start_ns, steps[second].end_ns };
	}
	timeline->steps.count = (count + 1) / 2;
	op_each (entry, &timeline->entries)
		entry->step /= 2;
}

int op_timeline_check(const struct op_profile *profile, const struct op_view_options *options,
		      struct op_error *err)
{
	auto_free bool *is_wanted = op_wanted_samples(profile, options);

	for (size_t i = 0; i < profile->samples.count; i++) {
		if (is_wanted[i] && profile->samples.items[i].amount.weight)
			return 0;
	}
	return op_fail(err, "no stack is left to export; lower --threshold, or change -i and -e");
}

void op_timeline_init(struct op_timeline *timeline, const struct op_profile *profile,
		      const struct op_view_options *options, struct op_timeline_format format)
{
	struct op_frame_tree_options frames = { .has_lines = format.has_lines,
						.has_groups = options->query->is_grouping_given };
	auto_free bool *is_wanted = op_wanted_samples(profile, options);

	*timeline = (struct op_timeline){ .profile = profile };
	op_tracks_init(&timeline->tracks, profile, is_wanted, options->query->merge);
	op_frame_tree_init(&timeline->tree, profile, frames);

	auto_free uint32_t *step_of = add_steps(timeline);

	add_entries(timeline, is_wanted, step_of);

	auto_free uint32_t *places = op_frame_tree_places(&timeline->tree);

	sort_and_add_up(timeline, places);
	while (timeline->steps.count > 1 && is_too_large(timeline, format)) {
		join_pairs_of_steps(timeline);
		sort_and_add_up(timeline, places);
	}
}

void op_timeline_deinit(struct op_timeline *timeline)
{
	op_tracks_deinit(&timeline->tracks);
	op_frame_tree_deinit(&timeline->tree);
	op_vector_deinit(&timeline->steps);
	op_vector_deinit(&timeline->entries);
}

struct op_step_entries op_track_entries(const struct op_timeline *timeline,
					const struct op_track *track)
{
	uint32_t index = (uint32_t)(track - timeline->tracks.items);
	size_t first = index ? op_vector_count_up_to(&timeline->entries, track, index - 1) : 0;
	size_t end = op_vector_count_up_to(&timeline->entries, track, index);

	return (struct op_step_entries){ timeline->entries.items + first, end - first };
}

struct op_step_entries op_take_step(struct op_step_entries *entries)
{
	size_t count = op_vector_count_up_to(entries, step, entries->items[0].step);
	struct op_step_entries taken = { entries->items, count };

	entries->items += count;
	entries->count -= count;
	return taken;
}

char *op_timeline_caveat(const struct op_timeline *timeline)
{
	uint64_t longest_ns = 0;

	op_each (step, &timeline->steps)
		longest_ns = OP_MAX(longest_ns, step->end_ns - step->start_ns);
	return op_format("order within %s is not real", op_show_time(longest_ns).text);
}

const char *op_timeline_title(const struct op_timeline *timeline)
{
	const struct op_track *busiest = &timeline->tracks.items[0];

	return busiest->program && *busiest->program ? busiest->program : busiest->name;
}
