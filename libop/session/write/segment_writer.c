#include "libop/session/write/segment_writer.h"

#include "libop/session/format/entries.h"
#include "libop/session/format/segment_files.h"
#include "libutil/file.h"
#include "libutil/units.h"

enum { MAX_NODES = 256 * 1024, MAX_CONTEXTS = 32 * 1024, MAX_IMAGES = 2048, MAX_WINDOWS = 4096 };
#define MAX_SPACE (16 * OP_MIB)

/* A file that is opened for each append: a segment may have more of them than we may keep open. */
struct growing_file {
	uint64_t size;
	bool unsynced;
};

struct segment_image {
	struct op_digest key; /* of its record */
	struct growing_file samples;
};

struct id_map {
	OP_VECTOR_FIELDS(uint32_t);
};

struct op_segment_writer {
	int fd;
	struct op_ownership ownership;
	struct growing_file index;
	struct growing_file stacks;
	uint64_t space;
	size_t window_count;

	struct op_string_pool strings;
	OP_TABLE(struct segment_image) images;
	OP_TABLE(struct op_context_item) contexts;
	OP_TABLE(struct op_node_item) nodes;

	/* For the window being written: the segment's id for each of its own. */
	struct id_map image_ids;
	struct id_map context_ids;
	struct id_map node_ids;
	struct op_entries entries;
	struct op_entries spare_entries;
};

/* Sets *offset, if given, to where the blocks begin. */
static int append(struct op_segment_writer *writer, const char *name, enum op_file_kind kind,
		  struct growing_file *file, const struct op_buffer *blocks, uint64_t *offset,
		  struct op_error *err)
{
	auto_close int fd = op_append_private(writer->fd, name, &writer->ownership);
	auto_buffer struct op_buffer bytes = { 0 };

	if (!file->size)
		op_put_file_header(&bytes, kind);
	if (offset)
		*offset = file->size + bytes.count;
	op_buffer_append(&bytes, blocks->items, blocks->count);
	if (fd < 0 || op_write_all(fd, bytes.items, bytes.count) < 0)
		return op_fail_os(err, errno, "cannot write samples");
	writer->space += op_space_for(file->size + bytes.count) - op_space_for(file->size);
	file->size += bytes.count;
	file->unsynced = true;
	return 0;
}

struct op_segment_writer *op_segment_writer_create_in(int segment_fd, const struct op_run *run,
						      const struct op_ownership *ownership,
						      struct op_error *err)
{
	struct op_segment_writer *writer = op_new(struct op_segment_writer);
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer blocks = { 0 };
	struct op_run description = *run;

	writer->fd = segment_fd;
	writer->ownership = *ownership;
	description.notices.count = 0;
	op_run_encode(&description, &payload);
	op_put_block(&blocks, OP_BLOCK_RUN, &payload);
	if (append(writer, OP_INDEX_FILE, OP_FILE_INDEX, &writer->index, &blocks, NULL, err) < 0) {
		op_segment_writer_destroy(writer);
		return NULL;
	}
	return writer;
}

struct op_segment_writer *op_segment_writer_create(int session_fd, uint32_t number,
						   const struct op_run *run,
						   const struct op_ownership *ownership,
						   struct op_error *err)
{
	struct op_file_name name = op_segment_name(number);
	struct op_segment_writer *writer = NULL;

	if (mkdirat(session_fd, name.text, 0700) < 0) {
		op_error_set(err, errno, "cannot create a segment");
		return NULL;
	}

	auto_close int fd = op_open_subdirectory(session_fd, name.text);

	if (fd < 0 || op_apply_ownership(fd, ownership) < 0)
		op_error_set(err, errno, "cannot create a segment");
	else
		writer = op_segment_writer_create_in(op_take_fd(&fd), run, ownership, err);
	if (!writer)
		op_remove_tree(session_fd, name.text);
	return writer;
}

void op_segment_writer_destroy(struct op_segment_writer *writer)
{
	if (!writer)
		return;
	op_close(&writer->fd);
	op_string_pool_deinit(&writer->strings);
	op_table_deinit(&writer->images);
	op_table_deinit(&writer->contexts);
	op_table_deinit(&writer->nodes);
	op_vector_deinit(&writer->image_ids);
	op_vector_deinit(&writer->context_ids);
	op_vector_deinit(&writer->node_ids);
	op_vector_deinit(&writer->entries);
	op_vector_deinit(&writer->spare_entries);
	free(writer);
}

static void define_images(struct op_segment_writer *writer, const struct op_window *window,
			  struct op_buffer *blocks)
{
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer record = { 0 };
	size_t first_new = writer->images.count;

	op_buffer_put_varint(&payload, first_new);
	writer->image_ids.count = 0;
	op_each (image, &window->images) {
		size_t known = writer->images.count;

		record.count = 0;
		op_buffer_put_varint(&record, image->kind);
		op_buffer_put_varint(&record, image->id.kind);
		op_buffer_put_bytes(&record, image->id.bytes, image->id.size);
		op_buffer_put_string(&record, image->path);
		op_buffer_put_string(&record, image->problem);

		struct op_digest digest = op_digest_bytes(record.items, record.count);

		op_vector_push(&writer->image_ids, op_table_intern(&writer->images, &digest));
		if (writer->images.count > known)
			op_buffer_put_bytes(&payload, record.items, record.count);
	}
	if (writer->images.count > first_new)
		op_put_block(blocks, OP_BLOCK_IMAGES, &payload);
}

static uint32_t segment_string(struct op_segment_writer *writer, const struct op_window *window,
			       uint32_t id)
{
	return op_string_pool_add(&writer->strings, op_string_pool_text(&window->strings, id));
}

static void encode_context(const struct op_context *context, struct op_buffer *payload)
{
	auto_buffer struct op_buffer record = { 0 };

	op_buffer_put_varint(&record, context->application);
	op_buffer_put_varint(&record, context->comm);
	op_buffer_put_varint(&record, context->cgroup);
	op_buffer_put_varint(&record, context->flags);
	op_buffer_put_signed(&record, context->tgid);
	op_buffer_put_signed(&record, context->tid);
	op_buffer_put_signed(&record, context->cpu);
	op_buffer_put_bytes(payload, record.items, record.count);
}

static void define_contexts(struct op_segment_writer *writer, const struct op_window *window,
			    struct op_buffer *blocks)
{
	auto_buffer struct op_buffer payload = { 0 };
	size_t first_string = writer->strings.table.count;
	size_t first_context = writer->contexts.count;

	writer->context_ids.count = 0;
	op_each (item, &window->contexts) {
		struct op_context context = item->key;

		context.application = segment_string(writer, window, context.application);
		context.comm = segment_string(writer, window, context.comm);
		context.cgroup = segment_string(writer, window, context.cgroup);
		op_vector_push(&writer->context_ids, op_table_intern(&writer->contexts, &context));
	}
	if (writer->strings.table.count > first_string) {
		op_buffer_put_varint(&payload, first_string);
		for (size_t id = first_string; id < writer->strings.table.count; id++)
			op_buffer_put_string(&payload,
					     op_string_pool_text(&writer->strings, (uint32_t)id));
		op_put_block(blocks, OP_BLOCK_STRINGS, &payload);
	}
	if (writer->contexts.count > first_context) {
		op_buffer_put_varint(&payload, first_context);
		for (size_t id = first_context; id < writer->contexts.count; id++)
			encode_context(&writer->contexts.items[id].key, &payload);
		op_put_block(blocks, OP_BLOCK_CONTEXTS, &payload);
	}
}

static uint32_t segment_stack(const struct op_segment_writer *writer, uint32_t id)
{
	return id < OP_FIRST_NODE ? id : writer->node_ids.items[id - OP_FIRST_NODE];
}

/*
 * A node always comes after its caller, so one pass is enough for the hashes and one for the ids.
 */
static void translate_nodes(struct op_segment_writer *writer, const struct op_window *window)
{
	enum { FETCHED_AHEAD = 16 };
	size_t count = window->nodes.count;
	auto_free uint32_t *hashes = op_alloc(count + FETCHED_AHEAD, sizeof(*hashes));

	for (size_t i = 0; i < count; i++) {
		struct op_node node = window->nodes.items[i].key;

		node.image = writer->image_ids.items[node.image];
		hashes[i] = op_node_hash(node.caller < OP_FIRST_NODE ?
						 node.caller :
						 hashes[node.caller - OP_FIRST_NODE],
					 &node);
	}
	writer->node_ids.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct op_node node = window->nodes.items[i].key;

		node.caller = segment_stack(writer, node.caller);
		node.image = writer->image_ids.items[node.image];
		op_raw_table_prefetch(&writer->nodes.raw, hashes[i + FETCHED_AHEAD]);

		const struct op_node_item *item = op_raw_table_get_hashed(
			&writer->nodes.raw, &node, hashes[i], sizeof(node), sizeof(*item));

		op_vector_push(&writer->node_ids,
			       OP_FIRST_NODE + (uint32_t)(item - writer->nodes.items));
	}
}

static int write_nodes(struct op_segment_writer *writer, const struct op_window *window,
		       struct op_error *err)
{
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer blocks = { 0 };
	size_t first = writer->nodes.count;

	translate_nodes(writer, window);
	if (writer->nodes.count == first)
		return 0;

	op_buffer_put_varint(&payload, OP_FIRST_NODE + first);
	for (size_t index = first; index < writer->nodes.count; index++) {
		const struct op_node *node = &writer->nodes.items[index].key;

		op_buffer_put_varint(&payload, OP_FIRST_NODE + index - node->caller);
		op_buffer_put_varint(&payload,
				     (uint64_t)node->image << 1 | node->is_return_address);
		op_buffer_put_varint(&payload, node->offset);
	}
	op_put_block(&blocks, OP_BLOCK_NODES, &payload);
	return append(writer, OP_STACKS_FILE, OP_FILE_STACKS, &writer->stacks, &blocks, NULL, err);
}

/* Gives the window's entries the segment's ids, sorts them, and adds up those that now agree. */
static void translate_entries(struct op_segment_writer *writer, const struct op_window *window)
{
	struct op_entries *entries = &writer->entries;
	size_t kept = 0;

	entries->count = 0;
	op_vector_reserve(entries, window->entries.count);
	op_each (original, &window->entries) {
		struct op_entry entry = *original;

		entry.key.image = writer->image_ids.items[entry.key.image];
		entry.key.context = writer->context_ids.items[entry.key.context];
		entry.key.caller = segment_stack(writer, entry.key.caller);
		op_vector_push(entries, entry);
	}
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

/* Writes one block to each image's file, and lists in parts where they went. */
static int write_entries(struct op_segment_writer *writer, struct op_buffer *parts,
			 size_t *part_count, struct op_error *err)
{
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer blocks = { 0 };
	const struct op_entries *entries = &writer->entries;

	for (size_t first = 0, end = 0; first < entries->count; first = end) {
		uint32_t image = entries->items[first].key.image;
		uint64_t samples = 0;
		uint64_t offset;

		for (; end < entries->count && entries->items[end].key.image == image; end++)
			samples += entries->items[end].count;
		blocks.count = 0;
		op_entries_encode(&entries->items[first], end - first, &payload);
		op_put_block(&blocks, OP_BLOCK_ENTRIES, &payload);
		if (append(writer, op_sample_file_name(image).text, OP_FILE_SAMPLES,
			   &writer->images.items[image].samples, &blocks, &offset, err) < 0)
			return -1;
		op_buffer_put_varint(parts, image);
		op_buffer_put_varint(parts, offset);
		op_buffer_put_varint(parts, samples);
		++*part_count;
	}
	return 0;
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

int op_segment_writer_add(struct op_segment_writer *writer, const struct op_window *window,
			  uint64_t first_sequence, uint64_t last_sequence, struct op_error *err)
{
	auto_buffer struct op_buffer blocks = { 0 };
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer parts = { 0 };
	size_t part_count = 0;

	define_images(writer, window, &blocks);
	define_contexts(writer, window, &blocks);
	if (write_nodes(writer, window, err) < 0)
		return -1;
	translate_entries(writer, window);
	if (write_entries(writer, &parts, &part_count, err) < 0)
		return -1;

	op_buffer_put_varint(&payload, first_sequence);
	op_buffer_put_varint(&payload, last_sequence - first_sequence);
	op_buffer_put_varint(&payload, window->start_ns);
	op_buffer_put_varint(&payload, window->end_ns - window->start_ns);
	op_buffer_put_varint(&payload, OP_LEDGER_ITEMS);
	for (size_t item = 0; item < OP_LEDGER_ITEMS; item++)
		op_buffer_put_varint(&payload, window->ledger.counts[item]);
	op_buffer_put_varint(&payload, part_count);
	op_buffer_append(&payload, parts.items, parts.count);
	op_buffer_put_varint(&payload, window->monotonic_start);
	put_event_times(window, &payload);
	op_put_block(&blocks, OP_BLOCK_WINDOW, &payload);
	writer->window_count++;
	return append(writer, OP_INDEX_FILE, OP_FILE_INDEX, &writer->index, &blocks, NULL, err);
}

static int sync_file(const struct op_segment_writer *writer, const char *name,
		     struct growing_file *file)
{
	if (!file->unsynced)
		return 0;

	auto_close int fd = op_append_private(writer->fd, name, &writer->ownership);

	file->unsynced = false;
	return fd < 0 ? -1 : fdatasync(fd);
}

int op_segment_writer_sync(struct op_segment_writer *writer, struct op_error *err)
{
	if (!writer->index.unsynced)
		return 0;

	int result = sync_file(writer, OP_STACKS_FILE, &writer->stacks);

	for (uint32_t image = 0; result == 0 && image < writer->images.count; image++)
		result = sync_file(writer, op_sample_file_name(image).text,
				   &writer->images.items[image].samples);
	if (result < 0 || fsync(writer->fd) < 0 ||
	    sync_file(writer, OP_INDEX_FILE, &writer->index) < 0)
		return op_fail_os(err, errno, "cannot sync samples");
	return 0;
}

bool op_segment_writer_is_full(const struct op_segment_writer *writer, unsigned stretch)
{
	return writer->nodes.count >= (size_t)stretch * MAX_NODES ||
	       writer->contexts.count >= MAX_CONTEXTS || writer->images.count >= MAX_IMAGES ||
	       writer->window_count >= MAX_WINDOWS || writer->space >= MAX_SPACE;
}

uint64_t op_segment_writer_space(const struct op_segment_writer *writer)
{
	return writer->space + op_space_for(1);
}
