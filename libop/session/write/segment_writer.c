#include "libop/session/write/segment_writer.h"

#include "libop/session/format/entries.h"
#include "libop/session/format/links.h"
#include "libop/session/format/segment_files.h"
#include "libop/session/write/definitions.h"
#include "libop/session/write/totals.h"
#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/units.h"

enum { MAX_WINDOWS = 4096, ENTRIES_WORTH_TOTALS = 256 * 1024 };
#define MAX_SPACE (16 * OP_MIB)

struct op_segment_writer {
	struct op_stack_table *stacks;
	struct op_file_group files;
	struct op_growing_file index;
	struct op_growing_file link_file;
	OP_VECTOR(struct op_growing_file) sample_files; /* by image id */
	size_t window_count;
	size_t entry_count;
	struct op_defined_ids defined;

	/* These are for the window that is being written. They are kept to reuse their memory. */
	struct op_id_map ids;
	struct op_entries entries;
	struct op_entries spare_entries;
};

static int append_to_index(struct op_segment_writer *writer, const struct op_buffer *blocks,
			   struct op_error *err)
{
	return op_growing_file_append(&writer->index, &writer->files, OP_INDEX_FILE, OP_FILE_INDEX,
				      blocks, err);
}

struct op_segment_writer *op_segment_writer_create_in(int segment_fd, const struct op_run *run,
						      struct op_stack_table *stacks,
						      struct op_error *err)
{
	struct op_segment_writer *writer = op_new(struct op_segment_writer);
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer blocks = { 0 };
	struct op_run description = *run;

	writer->stacks = stacks;
	writer->files = (struct op_file_group){ segment_fd, stacks->files.ownership, 0 };
	description.notices.count = 0;
	op_run_encode(&description, &payload);
	op_put_block(&blocks, OP_BLOCK_RUN, &payload);
	if (append_to_index(writer, &blocks, err) < 0) {
		op_segment_writer_destroy(writer);
		return NULL;
	}
	return writer;
}

struct op_segment_writer *op_segment_writer_create(uint32_t number, const struct op_run *run,
						   struct op_stack_table *stacks,
						   struct op_error *err)
{
	int session_fd = stacks->files.dir_fd;
	struct op_file_name name = op_segment_name(number);
	struct op_segment_writer *writer = NULL;

	if (mkdirat(session_fd, name.text, 0700) < 0) {
		op_error_set(err, errno, "cannot create a segment");
		return NULL;
	}

	auto_close int fd = op_open_subdirectory(session_fd, name.text);

	if (fd < 0 || op_apply_ownership(fd, &stacks->files.ownership) < 0)
		op_error_set(err, errno, "cannot create a segment");
	else
		writer = op_segment_writer_create_in(op_take_fd(&fd), run, stacks, err);
	if (!writer)
		op_remove_tree(session_fd, name.text);
	return writer;
}

void op_segment_writer_destroy(struct op_segment_writer *writer)
{
	if (!writer)
		return;
	op_close(&writer->files.dir_fd);
	op_vector_deinit(&writer->sample_files);
	op_defined_ids_deinit(&writer->defined);
	op_id_map_deinit(&writer->ids);
	op_vector_deinit(&writer->entries);
	op_vector_deinit(&writer->spare_entries);
	free(writer);
}

static void translate_entries(struct op_segment_writer *writer, const struct op_window *window)
{
	struct op_entries *entries = &writer->entries;

	entries->count = 0;
	op_vector_reserve(entries, window->entries.count);
	op_each (original, &window->entries) {
		struct op_entry entry = *original;

		entry.key = op_id_map_key(&writer->ids, entry.key);
		op_vector_push(entries, entry);
	}
}

/* A window may hold an image or a context twice, so entries may be equal once translated. */
static void sort_and_combine_entries(struct op_segment_writer *writer)
{
	struct op_entries *entries = &writer->entries;
	size_t kept = 0;

	op_entries_sort(entries, &writer->spare_entries);
	op_each (entry, entries) {
		if (kept && op_entry_compare(&entries->items[kept - 1], entry) == 0) {
			entries->items[kept - 1].count += entry->count;
			entries->items[kept - 1].weight += entry->weight;
		} else {
			entries->items[kept++] = *entry;
		}
	}
	entries->count = kept;
}

static struct op_growing_file *sample_file(struct op_segment_writer *writer, uint32_t image)
{
	while (writer->sample_files.count <= image)
		op_vector_add(&writer->sample_files);
	return &writer->sample_files.items[image];
}

/* A list of parts, as a WINDOW or TOTALS block has it. */
struct part_list {
	struct op_buffer bytes;
	size_t count;
};

static void part_list_deinit(struct part_list *list)
{
	op_buffer_deinit(&list->bytes);
}

static void put_part_list(const struct part_list *list, struct op_buffer *payload)
{
	op_buffer_put_varint(payload, list->count);
	op_buffer_append(payload, list->bytes.items, list->bytes.count);
}

/* The entries are of one image, and go into its file as one block. */
static int write_part(struct op_segment_writer *writer, const struct op_entry *entries,
		      size_t count, struct part_list *list, struct op_error *err)
{
	uint32_t image = entries->key.image;
	struct op_growing_file *file = sample_file(writer, image);
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer block = { 0 };
	uint64_t samples = 0;

	for (size_t i = 0; i < count; i++)
		samples += entries[i].count;
	op_buffer_put_varint(&list->bytes, image);
	op_buffer_put_varint(&list->bytes, op_growing_file_end(file));
	op_buffer_put_varint(&list->bytes, samples);
	list->count++;

	op_entries_encode(entries, count, &payload);
	op_put_block(&block, OP_BLOCK_ENTRIES, &payload);
	return op_growing_file_append(file, &writer->files, op_sample_file_name(image).text,
				      OP_FILE_SAMPLES, &block, err);
}

/* Writes one block to each image's file, and adds the list of those parts to a WINDOW's payload. */
static int write_entries(struct op_segment_writer *writer, struct op_buffer *window_payload,
			 struct op_error *err)
{
	op_auto(part_list_deinit) struct part_list parts = { 0 };
	const struct op_entries *entries = &writer->entries;

	for (size_t first = 0, end = 0; first < entries->count; first = end) {
		while (end < entries->count &&
		       entries->items[end].key.image == entries->items[first].key.image)
			end++;
		if (write_part(writer, &entries->items[first], end - first, &parts, err) < 0)
			return -1;
	}
	put_part_list(&parts, window_payload);
	return 0;
}

/* Writes the window's links if it has any, and adds their offset or 0 to a WINDOW's payload. */
static int write_links(struct op_segment_writer *writer, const struct op_window *window,
		       struct op_buffer *window_payload, struct op_error *err)
{
	auto_vector struct op_links links = { 0 };
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer block = { 0 };

	if (!window->links.count) {
		op_buffer_put_varint(window_payload, 0);
		return 0;
	}
	op_each (original, &window->links) {
		struct op_link link = *original;

		link.key.from = op_id_map_key(&writer->ids, link.key.from);
		link.key.to = op_id_map_key(&writer->ids, link.key.to);
		op_vector_push(&links, link);
	}
	op_links_encode(&links, &payload);
	op_put_block(&block, OP_BLOCK_LINKS, &payload);
	op_buffer_put_varint(window_payload, op_growing_file_end(&writer->link_file));
	return op_growing_file_append(&writer->link_file, &writer->files, OP_LINKS_FILE,
				      OP_FILE_LINKS, &block, err);
}

static void put_ledger(const struct op_ledger *ledger, struct op_buffer *payload)
{
	op_buffer_put_varint(payload, OP_LEDGER_ITEMS);
	for (size_t item = 0; item < OP_LEDGER_ITEMS; item++)
		op_buffer_put_varint(payload, ledger->counts[item]);
}

static void put_event_times(const struct op_window *window, struct op_buffer *payload)
{
	size_t count = OP_MAX_EVENTS;

	while (count && !window->event_times[count - 1].enabled_ns)
		count--;
	op_buffer_put_varint(payload, count);
	for (size_t event = 0; event < count; event++) {
		op_buffer_put_varint(payload, window->event_times[event].enabled_ns);
		op_buffer_put_varint(payload, window->event_times[event].running_ns);
	}
}

/*
 * New stack nodes and leaves go to the stack table, and the entries to one file for each image. The
 * index comes last, with new definitions and the WINDOW block that points at the rest.
 */
int op_segment_writer_add(struct op_segment_writer *writer, const struct op_window *window,
			  uint64_t first_sequence, uint64_t last_sequence, struct op_error *err)
{
	auto_buffer struct op_buffer index_blocks = { 0 };
	auto_buffer struct op_buffer payload = { 0 };
	struct op_stack_table *stacks = writer->stacks;

	writer->ids.window = window;
	op_define_ids(&writer->defined, stacks, &writer->ids, &index_blocks);
	if (op_stack_table_add_nodes(stacks, &writer->ids, err) < 0)
		return -1;
	translate_entries(writer, window);
	if (op_stack_table_add_leaves(stacks, &writer->entries, err) < 0)
		return -1;
	sort_and_combine_entries(writer);

	op_buffer_put_varint(&payload, first_sequence);
	op_buffer_put_varint(&payload, last_sequence - first_sequence);
	op_buffer_put_varint(&payload, window->start_ns);
	op_buffer_put_varint(&payload, window->end_ns - window->start_ns);
	put_ledger(&window->ledger, &payload);
	if (write_entries(writer, &payload, err) < 0)
		return -1;
	op_buffer_put_varint(&payload, window->monotonic_start);
	put_event_times(window, &payload);
	op_buffer_put_varint(&payload, stacks->number);
	op_buffer_put_varint(&payload, stacks->nodes.count);
	op_buffer_put_varint(&payload, stacks->leaves.count);
	if (write_links(writer, window, &payload, err) < 0)
		return -1;
	op_buffer_put_string(&payload, window->mark);
	op_put_block(&index_blocks, OP_BLOCK_WINDOW, &payload);
	writer->window_count++;
	writer->entry_count += writer->entries.count;
	return append_to_index(writer, &index_blocks, err);
}

void op_segment_writer_add_totals(struct op_segment_writer *writer, uint32_t number)
{
	/* Stacks without any leaves have not recurred from one window to the next. */
	if (writer->entry_count < ENTRIES_WORTH_TOTALS ||
	    (writer->stacks->nodes.count && !writer->stacks->leaves.count))
		return;

	struct op_error ignored;
	auto_segment struct op_segment *segment =
		op_segment_open(writer->stacks->files.dir_fd, number, NULL, &ignored);
	op_auto(part_list_deinit) struct part_list totals = { 0 };
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer block = { 0 };

	for (size_t first = 0, count; segment && first < segment->parts.count; first += count) {
		const struct op_part *parts = &segment->parts.items[first];

		count = op_segment_count_parts_of_image(segment, parts);
		if (op_add_up_parts(segment, parts, count, &writer->entries) &&
		    writer->entries.count &&
		    write_part(writer, writer->entries.items, writer->entries.count, &totals,
			       &ignored) < 0)
			return;
	}
	if (!totals.count)
		return;
	put_part_list(&totals, &payload);
	op_put_optional_block(&block, OP_BLOCK_TOTALS, &payload);
	append_to_index(writer, &block, &ignored);
}

static int sync_sample_files(struct op_segment_writer *writer, struct op_error *err)
{
	size_t unsynced = 0;

	op_each (file, &writer->sample_files)
		unsynced += file->needs_sync;

	bool is_synced = op_sync_together(writer->files.dir_fd, unsynced);

	for (uint32_t image = 0; image < writer->sample_files.count; image++) {
		struct op_growing_file *file = &writer->sample_files.items[image];

		file->needs_sync &= !is_synced;
		if (op_growing_file_sync(file, &writer->files, op_sample_file_name(image).text,
					 err) < 0)
			return -1;
	}
	return 0;
}

/* The index comes last, so that a synced window never refers to data that is not on disk. */
int op_segment_writer_sync(struct op_segment_writer *writer, struct op_error *err)
{
	const struct op_file_group *files = &writer->files;

	if (!writer->index.needs_sync)
		return 0;
	if (sync_sample_files(writer, err) < 0 ||
	    op_growing_file_sync(&writer->link_file, files, OP_LINKS_FILE, err) < 0 ||
	    op_stack_table_sync(writer->stacks, err) < 0 || op_file_group_sync(files, err) < 0)
		return -1;
	return op_growing_file_sync(&writer->index, files, OP_INDEX_FILE, err);
}

bool op_segment_writer_is_full(const struct op_segment_writer *writer, unsigned limit_factor)
{
	return op_stack_table_is_full(writer->stacks, limit_factor) ||
	       writer->window_count >= MAX_WINDOWS ||
	       writer->files.space + writer->stacks->files.space >= MAX_SPACE;
}

uint64_t op_segment_writer_space(const struct op_segment_writer *writer)
{
	/* The directory itself takes a block. */
	return writer->files.space + op_space_for(1);
}
