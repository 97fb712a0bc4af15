/* Selects links, which join two locations: a waker and the thread it woke, or a branch's ends. */
#include "pp/model/build.h"
#include "pp/source/segments/select.h"
#include "pp/source/segments/selector.h"

static void add_wakeup(struct op_selector *selector, struct op_segment_map *map,
		       const struct op_window_info *window, const struct op_link *link)
{
	struct op_route waiter = { 0 };
	struct op_route waker = { 0 };

	op_find_route(selector, map, &link->key.to, false, &waiter);
	if (waiter.origin == OP_NOT_SELECTED)
		return;
	op_find_route(selector, map, &link->key.from, true, &waker);

	struct op_wakeup wakeup = { .key = {
					    op_routed_key(map, &waiter, &link->key.to, window),
					    op_routed_key(map, &waker, &link->key.from, window) } };

	op_table_get(&selector->profile->wakeups, &wakeup.key)->ns += link->weight;
}

static bool selects_branch_end(struct op_selector *selector, const struct op_entry_key *end)
{
	const struct op_branch_verdict asked = { .key = { end->image,
							  { end->event, end->context } } };
	struct op_branch_verdict *verdict = op_table_get(&selector->branch_verdicts, &asked.key);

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
static void add_transfer(struct op_selector *selector, struct op_segment_map *map,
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

int op_select_links(struct op_selector *selector, struct op_segment_map *map, struct op_error *err)
{
	const struct op_query *query = selector->query;
	auto_vector struct op_links links = { 0 };

	op_table_clear(&selector->branch_verdicts);
	op_each (window, &selector->segment->windows) {
		if (!op_selects_window(selector, window))
			continue;
		if (op_segment_read_links(selector->segment, window, &links, err) < 0) {
			if (!op_error_is_data_loss(err))
				return -1;
			op_profile_warn(selector->profile,
					"some wakers or branches are missing: %s", err->message);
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
