#include "libop/session/read/segment.h"

#include "libop/session/format/entries.h"
#include "libop/session/format/links.h"
#include "libop/session/format/segment_files.h"
#include "libop/session/read/stack_files.h"
#include "libutil/file.h"
#include "libutil/io_fault.h"

struct op_segment *op_segment_open(int session_fd, uint32_t number, const struct op_run *known_run,
				   struct op_error *err)
{
	auto_segment struct op_segment *segment = op_new(struct op_segment);

	segment->sample_fd = -1;
	segment->fd = openat(session_fd, op_segment_name(number).text,
			     O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (op_note_io(segment->fd, session_fd, op_segment_name(number).text) < 0) {
		op_error_set(err, errno, "cannot open it");
		return NULL;
	}
	if (op_index_read(segment, err) < 0)
		return NULL;
	if (!segment->run.writer && !known_run) {
		op_error_set_as(err, OP_ERROR_DAMAGED, "the list of its events is damaged");
		return NULL;
	}
	if (!segment->run.writer)
		segment->run = op_run_copy(known_run);
	return op_take(&segment);
}

bool op_segment_was_retired(int session_fd, uint32_t number)
{
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	struct op_error ignored;

	if (faccessat(session_fd, op_segment_name(number).text, F_OK, 0) == 0 ||
	    op_manifest_read(session_fd, &manifest, &ignored) < 0)
		return false;
	return !op_manifest_lists_segment(&manifest, number);
}

static void hold_entries(struct op_segment *segment, const struct op_window *window)
{
	auto_vector struct op_entries spare = { 0 };

	op_each (entry, &window->entries)
		op_vector_push(&segment->held, *entry);
	op_entries_sort(&segment->held, &spare);
	for (size_t i = 0; i < segment->held.count; i++) {
		const struct op_entry *entry = &segment->held.items[i];

		if (!i || entry[-1].key.image != entry->key.image)
			op_vector_push(
				&segment->parts,
				((struct op_part){ .image = entry->key.image, .offset = i }));
		segment->parts.items[segment->parts.count - 1].samples += entry->count;
	}
}

struct op_segment *op_segment_of_window(const struct op_run *run, const struct op_window *window)
{
	struct op_segment *segment = op_new(struct op_segment);

	segment->fd = -1;
	segment->sample_fd = -1;
	segment->run = op_run_copy(run);
	op_each (string, &window->strings.table)
		op_vector_push(&segment->strings, string->text);
	op_each (image, &window->images)
		op_vector_push(&segment->images, *image);
	op_each (context, &window->contexts)
		op_vector_push(&segment->contexts, context->key);
	while (segment->nodes.count < OP_FIRST_NODE)
		op_vector_add(&segment->nodes);
	op_each (node, &window->nodes)
		op_vector_push(&segment->nodes, node->key);
	*op_vector_add(&segment->windows) = (struct op_window_info){
		1, 1, window->start_ns, window->end_ns, .mark = "", .ledger = window->ledger
	};
	hold_entries(segment, window);
	return segment;
}

void op_segment_close(struct op_segment *segment)
{
	if (!segment)
		return;
	op_close(&segment->fd);
	op_close(&segment->sample_fd);
	op_run_deinit(&segment->run);
	op_vector_deinit(&segment->strings);
	op_vector_deinit(&segment->images);
	op_vector_deinit(&segment->contexts);
	op_vector_deinit(&segment->nodes);
	op_vector_deinit(&segment->windows);
	op_vector_deinit(&segment->parts);
	op_vector_deinit(&segment->totals);
	op_vector_deinit(&segment->event_times);
	op_each (set, &segment->attribute_sets)
		op_buffer_deinit(set);
	op_vector_deinit(&segment->attribute_sets);
	op_vector_deinit(&segment->leaves);
	op_vector_deinit(&segment->held);
	op_string_pool_deinit(&segment->text);
	op_buffer_deinit(&segment->content);
	op_block_reader_deinit(&segment->reader);
	free(segment);
}

int op_segment_read_stacks(struct op_segment *segment, struct op_error *err)
{
	return segment->fd < 0 ? 0 : op_read_nodes(segment, err);
}

/* Marks the segment as damaged without counting again, since the block may be counted already. */
static void note_damage(struct op_segment *segment)
{
	segment->damaged_blocks = segment->damaged_blocks ?: 1;
}

/* Where an entry refers to a leaf, copies the leaf's fields into it. */
static int expand_leaves(struct op_segment *segment, struct op_entries *entries,
			 struct op_error *err)
{
	if (!segment->stacks.leaves)
		return 0;
	op_each (entry, entries) {
		struct op_leaf leaf = OP_DAMAGED_LEAF;

		if (entry->key.caller != OP_OFFSET_IS_LEAF)
			continue;
		if (!segment->has_read_leaves && op_read_leaves(segment, err) < 0)
			return -1;
		segment->has_read_leaves = true;
		if (entry->key.offset < segment->leaves.count)
			leaf = segment->leaves.items[entry->key.offset];
		else
			note_damage(segment);
		entry->key.offset = leaf.offset;
		entry->key.caller = leaf.caller;
		entry->key.context = leaf.context;
	}
	return 0;
}

/* Points undefined ids at the placeholders. Returns false if the key's event is unknown. */
static bool mend_key(struct op_segment *segment, struct op_entry_key *key)
{
	key->image = OP_MIN(key->image, (uint32_t)segment->images.count - 1);
	key->context = OP_MIN(key->context, (uint32_t)segment->contexts.count - 1);
	if (segment->nodes.count && key->caller >= segment->nodes.count) {
		key->caller = OP_ROOT_CALLER_NOT_FOUND;
		note_damage(segment);
	}
	return key->event < segment->run.events.count;
}

static void copy_held_part(const struct op_segment *segment, const struct op_part *part,
			   struct op_entries *entries)
{
	const struct op_entries *held = &segment->held;

	for (size_t i = (size_t)part->offset;
	     i < held->count && held->items[i].key.image == part->image; i++)
		op_vector_push(entries, held->items[i]);
}

int op_segment_read_part(struct op_segment *segment, const struct op_part *part,
			 struct op_entries *entries, struct op_error *err)
{
	struct op_file_name name = op_sample_file_name(part->image);
	uint64_t samples = 0;

	entries->count = 0;
	if (segment->fd < 0) {
		copy_held_part(segment, part, entries);
		return 0;
	}
	if (segment->sample_fd < 0 || segment->sample_fd_image != part->image) {
		op_close(&segment->sample_fd);
		segment->sample_fd = op_open_regular(segment->fd, name.text, 0, NULL);
		segment->sample_fd_image = part->image;
	}
	if (segment->sample_fd < 0)
		return op_fail_to_read_file(err, errno, name.text);
	if (op_block_read_at(segment->sample_fd, part->offset, OP_BLOCK_ENTRIES, &segment->content,
			     &segment->reader, err) < 0)
		return op_fail_within(err, "%s", name.text);

	bool is_sound = op_entries_decode(&segment->reader.payload, part->image, entries,
					  &segment->has_unknown_data);

	if (is_sound && expand_leaves(segment, entries, err) < 0)
		return -1;
	op_each (entry, entries) {
		samples += entry->count;
		is_sound &= mend_key(segment, &entry->key);
	}
	if (!is_sound || samples != part->samples)
		return op_fail_damaged(err, "%s: a block does not hold what the index says",
				       name.text);
	return 0;
}

size_t op_segment_count_parts_of_image(const struct op_segment *segment,
				       const struct op_part *first)
{
	return op_vector_count_up_to(&segment->parts, image, first->image) -
	       (size_t)(first - segment->parts.items);
}

const struct op_part *op_segment_total(const struct op_segment *segment,
				       const struct op_part *parts, size_t count)
{
	size_t up_to = op_vector_count_up_to(&segment->totals, image, parts->image);
	const struct op_part *total = up_to ? &segment->totals.items[up_to - 1] : NULL;
	uint64_t samples = 0;

	for (size_t i = 0; i < count; i++)
		samples += parts[i].samples;

	/* If a window is damaged, the total has samples that the ledger has lost. */
	return total && total->image == parts->image && total->samples == samples ? total : NULL;
}

int op_segment_read_links(struct op_segment *segment, const struct op_window_info *window,
			  struct op_links *links, struct op_error *err)
{
	struct op_cursor *payload = &segment->reader.payload;

	links->count = 0;
	if (!window->links_offset)
		return 0;

	auto_close int fd = op_open_regular(segment->fd, OP_LINKS_FILE, 0, NULL);

	if (fd < 0)
		return op_fail_to_read_file(err, errno, OP_LINKS_FILE);
	if (op_block_read_at(fd, window->links_offset, OP_BLOCK_LINKS, &segment->content,
			     &segment->reader, err) < 0)
		return op_fail_within(err, OP_LINKS_FILE);

	bool is_sound = op_links_decode(payload, links);

	op_each (link, links) {
		is_sound &= mend_key(segment, &link->key.from);
		is_sound &= mend_key(segment, &link->key.to);
	}
	segment->has_unknown_data |= payload->left > 0;
	return is_sound ? 0 : op_fail_damaged(err, OP_LINKS_FILE ": a block is damaged");
}

struct op_cursor op_segment_attributes(const struct op_segment *segment, uint64_t id)
{
	if (id >= segment->attribute_sets.count)
		return op_cursor_over(NULL, 0);

	const struct op_buffer *set = &segment->attribute_sets.items[id];

	return op_buffer_cursor(set);
}
