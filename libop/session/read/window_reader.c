#include "libop/session/read/window_reader.h"

static int compare_windows(const void *left, const void *right)
{
	const struct op_part *a = *(const struct op_part *const *)left;
	const struct op_part *b = *(const struct op_part *const *)right;

	return a->window != b->window ? OP_COMPARE(a->window, b->window) : OP_COMPARE(a, b);
}

static bool is_jit_image(const struct op_segment *segment, uint32_t image)
{
	return op_image_traits(segment->images.items[image].kind)->changes_over_time;
}

int op_window_reader_init(struct op_window_reader *reader, struct op_segment *segment,
			  op_entry_filter *filter, const void *context, struct op_error *err)
{
	*reader = (struct op_window_reader){ segment, filter, .context = context };
	if (op_segment_read_stacks(segment, err) < 0)
		return -1;
	if (segment->has_unknown_data)
		return op_fail_as_unknown_data(err);
	reader->attribute_sets =
		op_alloc(segment->attribute_sets.count, sizeof(*reader->attribute_sets));
	reader->images = op_alloc(segment->images.count, sizeof(*reader->images));
	reader->contexts = op_alloc(segment->contexts.count, sizeof(*reader->contexts));
	reader->stacks = op_alloc(segment->nodes.count, sizeof(*reader->stacks));
	reader->jit_images = op_alloc(segment->nodes.count, sizeof(*reader->jit_images));
	for (size_t id = OP_FIRST_NODE; id < segment->nodes.count; id++) {
		const struct op_node *node = &segment->nodes.items[id];

		reader->jit_images[id] = is_jit_image(segment, node->image) ?
						 node->image + 1U :
						 reader->jit_images[node->caller];
	}
	op_each (part, &segment->parts)
		op_vector_push(&reader->parts, part);
	op_vector_sort(&reader->parts, compare_windows);
	return 0;
}

void op_window_reader_deinit(struct op_window_reader *reader)
{
	free(reader->images);
	free(reader->contexts);
	free(reader->stacks);
	free(reader->attribute_sets);
	free(reader->jit_images);
	op_vector_deinit(&reader->parts);
	op_table_deinit(&reader->verdicts);
	op_vector_deinit(&reader->entries);
	op_vector_deinit(&reader->links);
	op_vector_deinit(&reader->frames);
	op_vector_deinit(&reader->hashes);
}

static uint32_t copy_image(struct op_window_reader *reader, struct op_window *window, uint32_t id)
{
	const struct op_image *image = &reader->segment->images.items[id];

	/* An earlier segment may have given the window this image. */
	for (uint32_t i = 0; !reader->images[id] && i < reader->inherited_images; i++) {
		const struct op_image *known = &window->images.items[i];

		if (op_image_id_equal(&known->id, &image->id) && known->kind == image->kind &&
		    strcmp(known->path, image->path) == 0 &&
		    strcmp(known->problem, image->problem) == 0)
			reader->images[id] = i + 1;
	}
	if (!reader->images[id])
		reader->images[id] = op_window_add_image(window, image) + 1;
	return reader->images[id] - 1;
}

static bool needs_copying(const struct op_window_reader *reader, uint64_t set_id)
{
	return op_segment_attributes(reader->segment, set_id).left &&
	       !reader->attribute_sets[set_id];
}

/* Copies the sets that it refers to first. A chain of those may be too long for recursion. */
static uint32_t copy_attributes(struct op_window_reader *reader, struct op_window *window,
				uint64_t id)
{
	auto_vector OP_VECTOR(uint64_t) pending = { 0 };
	auto_buffer struct op_buffer copy = { 0 };

	if (id >= reader->segment->attribute_sets.count)
		return OP_NO_ATTRIBUTES;
	if (needs_copying(reader, id))
		op_vector_push(&pending, id);
	while (pending.count) {
		size_t count = pending.count;
		uint64_t next = pending.items[count - 1];
		struct op_cursor set = op_segment_attributes(reader->segment, next);
		struct op_cursor rest = set;
		struct op_attribute attribute;

		while (needs_copying(reader, next) && op_attributes_next(&rest, &attribute)) {
			if (attribute.type == OP_VALUE_SET &&
			    needs_copying(reader, attribute.number))
				op_vector_push(&pending, attribute.number);
		}
		if (pending.count > count)
			continue;
		pending.count--;
		if (!needs_copying(reader, next))
			continue;
		op_attributes_renumber(set, reader->attribute_sets, &copy);
		reader->attribute_sets[next] =
			op_attribute_pool_add(&window->attribute_sets, &copy);
	}
	return reader->attribute_sets[id];
}

static uint64_t copy_offset(struct op_window_reader *reader, struct op_window *window,
			    uint32_t image, uint64_t offset)
{
	bool is_script_frame = reader->segment->images.items[image].kind == OP_IMAGE_SCRIPT;

	return is_script_frame ? copy_attributes(reader, window, offset) : offset;
}

static uint32_t copy_context(struct op_window_reader *reader, struct op_window *window, uint32_t id)
{
	const char *const *strings = reader->segment->strings.items;
	struct op_context context = reader->segment->contexts.items[id];

	if (!reader->contexts[id]) {
		context.application =
			op_string_pool_add(&window->strings, strings[context.application]);
		context.comm = op_string_pool_add(&window->strings, strings[context.comm]);
		context.cgroup = op_string_pool_add(&window->strings, strings[context.cgroup]);
		context.attributes = copy_attributes(reader, window, context.attributes);
		reader->contexts[id] = op_table_intern(&window->contexts, &context) + 1;
	}
	return reader->contexts[id] - 1;
}

static uint32_t copy_stack(struct op_window_reader *reader, struct op_window *window, uint32_t id)
{
	const struct op_node *nodes = reader->segment->nodes.items;
	size_t depth = 0;
	uint32_t root = id;

	if (id < OP_FIRST_NODE || reader->stacks[id])
		return id < OP_FIRST_NODE ? id : reader->stacks[id] - 1;
	for (; root >= OP_FIRST_NODE; root = nodes[root].caller)
		depth++;
	op_vector_reserve(&reader->frames, depth);
	op_vector_reserve(&reader->hashes, depth);
	for (uint32_t at = id, left = (uint32_t)depth; left--; at = nodes[at].caller) {
		struct op_node frame = nodes[at];

		frame.offset = copy_offset(reader, window, frame.image, frame.offset);
		frame.image = copy_image(reader, window, frame.image);
		reader->frames.items[left] = frame;
	}
	reader->stacks[id] =
		op_window_add_stack(window, (enum op_stack_root)root, reader->frames.items, depth,
				    reader->hashes.items) +
		1;
	return reader->stacks[id] - 1;
}

static bool is_wanted(struct op_window_reader *reader, const struct op_entry_key *key)
{
	struct op_entry_key asked = { .image = key->image,
				      .context = key->context,
				      .event = key->event };
	size_t known = reader->verdicts.count;
	struct op_entry_verdict *verdict = op_table_get(&reader->verdicts, &asked);

	if (reader->verdicts.count > known)
		verdict->is_wanted =
			!reader->filter || reader->filter(reader->context, reader->segment, key);
	return verdict->is_wanted;
}

/* An entry without a moment counts as sampled at the end of its window, as it does in a report. */
static uint32_t merged_moment(struct op_window_reader *reader, const struct op_entry_key *key)
{
	const struct op_segment *segment = reader->segment;
	const struct op_window_info *info = &segment->windows.items[reader->next_window];
	uint32_t image = is_jit_image(segment, key->image) ? key->image + 1 :
							     reader->jit_images[key->caller];
	uint64_t end = key->moment ? key->moment * OP_MILLISECOND :
				     OP_MAX(info->end_ns - info->start_ns, OP_MILLISECOND);

	return image ? op_jit_moments_find(reader->moments, &segment->images.items[image - 1].id,
					   info->monotonic_start + end - OP_MILLISECOND) :
		       0;
}

static struct op_entry_key copy_key(struct op_window_reader *reader, struct op_window *window,
				    struct op_entry_key key)
{
	if (reader->moments)
		key.moment = merged_moment(reader, &key);
	key.offset = copy_offset(reader, window, key.image, key.offset);
	key.image = copy_image(reader, window, key.image);
	key.context = copy_context(reader, window, key.context);
	key.caller = copy_stack(reader, window, key.caller);
	return key;
}

/* Returns how many samples the filter left out. */
static uint64_t copy_entries(struct op_window_reader *reader, struct op_window *window)
{
	uint64_t left_out = 0;

	op_each (entry, &reader->entries) {
		struct op_entry_key key = entry->key;

		if (!is_wanted(reader, &key)) {
			if (!(reader->segment->contexts.items[key.context].flags & OP_CONTEXT_ARCS))
				left_out += entry->count;
			continue;
		}
		key = copy_key(reader, window, key);
		op_window_add_entry(window, &key, entry->count, entry->weight);
	}
	return left_out;
}

static int copy_links(struct op_window_reader *reader, const struct op_window_info *info,
		      struct op_window *window, struct op_error *err)
{
	if (op_segment_read_links(reader->segment, info, &reader->links, err) < 0) {
		if (!op_error_is_data_loss(err))
			return -1;
		reader->segment->damaged_blocks++;
		return 0;
	}
	op_each (link, &reader->links) {
		struct op_link_key key = link->key;

		if (!is_wanted(reader, &key.to))
			continue;
		key.from = copy_key(reader, window, key.from);
		key.to = copy_key(reader, window, key.to);
		op_window_add_link(window, &key, link->count, link->weight);
	}
	return 0;
}

int op_window_reader_next(struct op_window_reader *reader, struct op_window *window,
			  struct op_error *err)
{
	const struct op_segment *segment = reader->segment;

	if (reader->next_window == segment->windows.count)
		return 0;
	memset(reader->images, 0, segment->images.count * sizeof(*reader->images));
	memset(reader->contexts, 0, segment->contexts.count * sizeof(*reader->contexts));
	memset(reader->stacks, 0, segment->nodes.count * sizeof(*reader->stacks));
	memset(reader->attribute_sets, 0,
	       segment->attribute_sets.count * sizeof(*reader->attribute_sets));
	reader->inherited_images = 0;
	op_window_clear(window);
	window->start_ns = segment->windows.items[reader->next_window].start_ns;
	window->monotonic_start = segment->windows.items[reader->next_window].monotonic_start;
	op_window_set_mark(window, segment->windows.items[reader->next_window].mark);
	return op_window_reader_add(reader, window, err);
}

static void add_times(const struct op_segment *segment, const struct op_window_info *info,
		      struct op_window *window)
{
	window->start_ns = OP_MIN(window->start_ns, info->start_ns);
	window->end_ns = OP_MAX(window->end_ns, info->end_ns);
	for (uint32_t event = 0; event < info->event_time_count; event++) {
		struct op_event_time time =
			segment->event_times.items[info->first_event_time + event];

		window->event_times[event].enabled_ns += time.enabled_ns;
		window->event_times[event].running_ns += time.running_ns;
	}
}

int op_window_reader_add(struct op_window_reader *reader, struct op_window *window,
			 struct op_error *err)
{
	struct op_segment *segment = reader->segment;
	const struct op_window_info *info = &segment->windows.items[reader->next_window];
	struct op_ledger before = window->ledger;
	uint64_t left_out = 0;

	if (!reader->next_window)
		reader->inherited_images = window->images.count;
	add_times(segment, info, window);
	for (; reader->next_part < reader->parts.count; reader->next_part++) {
		const struct op_part *part = reader->parts.items[reader->next_part];

		if (part->window != reader->next_window)
			break;
		if (op_segment_read_part(segment, part, &reader->entries, err) == 0)
			left_out += copy_entries(reader, window);
		else if (!op_error_is_data_loss(err))
			return -1;
	}
	if (copy_links(reader, info, window, err) < 0)
		return -1;
	if (segment->has_unknown_data)
		return op_fail_as_unknown_data(err);
	reader->next_window++;

	uint64_t copied = window->ledger.counts[OP_STORED] - before.counts[OP_STORED];
	uint64_t stored = info->ledger.counts[OP_STORED];
	uint64_t damaged = stored - OP_MIN(stored, copied + left_out);

	window->ledger = info->ledger;
	window->ledger.counts[OP_STORED] = copied;
	window->ledger.counts[OP_FILTERED] += left_out;
	window->ledger.counts[OP_UNWRITTEN] += damaged;
	op_ledger_add(&window->ledger, &before);
	reader->unreadable += damaged;
	return 1;
}
