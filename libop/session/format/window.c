#include "libop/session/format/window.h"

#include <stdio.h>

void op_ledger_add(struct op_ledger *total, const struct op_ledger *part)
{
	for (size_t item = 0; item < OP_LEDGER_ITEMS; item++)
		total->counts[item] += part->counts[item];
}

bool op_ledger_is_empty(const struct op_ledger *ledger)
{
	static const struct op_ledger empty;

	return memcmp(ledger, &empty, sizeof(empty)) == 0;
}

uint64_t op_ledger_missing(const struct op_ledger *ledger)
{
	return ledger->counts[OP_LOST] + ledger->counts[OP_DROPPED] + ledger->counts[OP_UNWRITTEN];
}

void op_window_deinit(struct op_window *window)
{
	op_string_pool_deinit(&window->strings);
	op_vector_deinit(&window->images);
	op_attribute_pool_deinit(&window->attribute_sets);
	op_table_deinit(&window->contexts);
	op_table_deinit(&window->nodes);
	op_table_deinit(&window->entries);
	op_table_deinit(&window->links);
}

void op_window_clear(struct op_window *window)
{
	window->start_ns = 0;
	window->end_ns = 0;
	*window->mark = '\0';
	window->ledger = (struct op_ledger){ 0 };
	memset(window->event_times, 0, sizeof(window->event_times));
	op_string_pool_deinit(&window->strings);
	window->images.count = 0;
	op_attribute_pool_deinit(&window->attribute_sets);
	op_table_clear(&window->contexts);
	op_table_clear(&window->nodes);
	op_table_clear(&window->entries);
	op_table_clear(&window->links);
}

void op_window_set_mark(struct op_window *window, const char *mark)
{
	snprintf(window->mark, sizeof(window->mark), "%s", mark);
}

void op_window_scale_weights(struct op_window *window)
{
	op_each (entry, &window->entries) {
		struct op_event_time time = window->event_times[entry->key.event];

		if (time.running_ns && op_was_multiplexed(time))
			entry->weight = (uint64_t)((double)entry->weight * (double)time.enabled_ns /
						   (double)time.running_ns);
	}
}

uint32_t op_window_add_stack(struct op_window *window, enum op_stack_root root,
			     struct op_node *frames, size_t count, uint32_t *hashes)
{
	uint32_t stack = root;

	for (size_t i = 0; i < count; i++) {
		hashes[i] = op_node_hash(i ? hashes[i - 1] : root, &frames[i]);
		op_raw_table_prefetch(&window->nodes.raw, hashes[i]);
	}
	for (size_t i = 0; i < count; i++) {
		frames[i].caller = stack;

		const struct op_node_item *item = op_raw_table_get_hashed(
			&window->nodes.raw, &frames[i], hashes[i], sizeof(*frames), sizeof(*item));

		stack = OP_FIRST_NODE + (uint32_t)(item - window->nodes.items);
	}
	return stack;
}

uint32_t op_window_add_image(struct op_window *window, const struct op_image *image)
{
	struct op_image *added = op_vector_add(&window->images);

	*added = *image;
	added->path = op_string_pool_keep(&window->strings, image->path);
	added->problem = op_string_pool_keep(&window->strings, image->problem ?: "");
	return (uint32_t)window->images.count - 1;
}

void op_window_add_entry(struct op_window *window, const struct op_entry_key *key, uint64_t count,
			 uint64_t weight)
{
	struct op_ledger before = window->ledger;

	op_window_add_samples(window, key, count, weight);
	if (window->contexts.items[key->context].key.flags & OP_CONTEXT_ARCS)
		window->ledger = before;
}

void op_window_add_link(struct op_window *window, const struct op_link_key *key, uint64_t count,
			uint64_t weight)
{
	struct op_link *link = op_table_get(&window->links, key);

	link->count += count;
	link->weight += weight;
}
