#include "libop/session/read/segment.h"

#include "libop/session/format/entries.h"
#include "libop/session/format/segment_files.h"
#include "libutil/file.h"
#include "libutil/io_fault.h"

#define DAMAGED "[damaged]"

/* Bounds what a bad id can make us allocate. Writers start a new segment long before. */
enum { MAX_ID = 1 << 22, MAX_NODE_ID = 1 << 25 };

static const struct op_image damaged_image = {
	.path = DAMAGED,
	.problem = "the block that described it is damaged",
};

static const char *keep(struct op_segment *segment, const char *text)
{
	return op_string_pool_keep(&segment->text, text);
}

/* These make sure that the ids below count exist. */
static void pad_strings(struct op_segment *segment, size_t count)
{
	while (segment->strings.count < count)
		op_vector_push(&segment->strings, DAMAGED);
}

static void pad_images(struct op_segment *segment, size_t count)
{
	while (segment->images.count < count)
		op_vector_push(&segment->images, damaged_image);
}

static void pad_contexts(struct op_segment *segment, size_t count)
{
	/* MAX_ID marks a string to be filled in once all the real ones have their places. */
	struct op_context context = { .application = MAX_ID, .comm = MAX_ID, .cgroup = MAX_ID };

	while (segment->contexts.count < count)
		op_vector_push(&segment->contexts, context);
}

/* The id that a block of definitions starts at. It may leave a gap, but not go back. */
static uint32_t take_first_id(struct op_cursor *payload, size_t defined, uint32_t limit)
{
	uint32_t first = op_cursor_below(payload, limit);

	if (first < defined)
		op_cursor_fail(payload);
	return first;
}

static void decode_strings(struct op_segment *segment, struct op_cursor *payload)
{
	pad_strings(segment, take_first_id(payload, segment->strings.count, MAX_ID));
	while (payload->left)
		op_vector_push(&segment->strings, keep(segment, op_cursor_string(payload)));
}

static void decode_images(struct op_segment *segment, struct op_cursor *payload)
{
	pad_images(segment, take_first_id(payload, segment->images.count, MAX_ID));
	while (payload->left) {
		struct op_cursor record = op_cursor_bytes(payload);
		struct op_image image = { .kind = op_cursor_below(&record, UINT8_MAX) };
		enum op_id_kind id_kind = op_cursor_below(&record, UINT8_MAX);
		struct op_cursor id = op_cursor_bytes(&record);

		image.id = op_image_id_make(id_kind, id.at, id.left);
		image.path = keep(segment, op_cursor_string(&record));
		image.problem = keep(segment, op_cursor_string(&record));
		if (record.failed)
			op_cursor_fail(payload);
		else
			op_vector_push(&segment->images, image);
	}
}

static void decode_contexts(struct op_segment *segment, struct op_cursor *payload)
{
	pad_contexts(segment, take_first_id(payload, segment->contexts.count, MAX_ID));
	while (payload->left) {
		struct op_cursor record = op_cursor_bytes(payload);
		struct op_context context = { 0 };

		context.application = op_cursor_below(&record, MAX_ID);
		context.comm = op_cursor_below(&record, MAX_ID);
		context.cgroup = op_cursor_below(&record, MAX_ID);
		context.flags = (uint32_t)op_cursor_varint(&record);
		context.tgid = (int32_t)op_cursor_signed(&record);
		context.tid = (int32_t)op_cursor_signed(&record);
		context.cpu = (int32_t)op_cursor_signed(&record);
		if (record.failed)
			op_cursor_fail(payload);
		else
			op_vector_push(&segment->contexts, context);
	}
}

static void decode_window(struct op_segment *segment, struct op_cursor *payload)
{
	size_t earlier_parts = segment->parts.count;
	struct op_window_info window = { .first_sequence = op_cursor_varint(payload) };

	window.last_sequence = window.first_sequence + op_cursor_varint(payload);
	window.start_ns = op_cursor_varint(payload);
	window.end_ns = window.start_ns + op_cursor_varint(payload);
	for (uint32_t item = 0, count = op_cursor_count(payload); item < count; item++) {
		uint64_t value = op_cursor_varint(payload);

		if (item < OP_LEDGER_ITEMS)
			window.ledger.counts[item] = value;
	}
	for (uint32_t left = op_cursor_count(payload); left && !payload->failed; left--) {
		struct op_part *part = op_vector_add(&segment->parts);

		part->window = (uint32_t)segment->windows.count;
		part->image = op_cursor_below(payload, MAX_ID);
		part->offset = op_cursor_varint(payload);
		part->samples = op_cursor_varint(payload);
	}
	window.monotonic_start = op_cursor_varint(payload);
	window.first_event_time = (uint32_t)segment->event_times.count;
	if (payload->left)
		window.event_time_count = op_cursor_below(payload, OP_MAX_EVENTS + 1);
	for (uint32_t event = 0; event < window.event_time_count; event++) {
		struct op_event_time *time = op_vector_add(&segment->event_times);

		time->enabled_ns = op_cursor_varint(payload);
		time->running_ns = op_cursor_varint(payload);
	}
	if (payload->failed)
		segment->parts.count = earlier_parts;
	else
		op_vector_push(&segment->windows, window);
}

static int read_index(struct op_segment *segment, struct op_error *err)
{
	struct op_block_reader *reader = &segment->reader;
	int found;

	if (op_block_read_file(segment->fd, OP_INDEX_FILE, OP_FILE_INDEX, &segment->content, reader,
			       err) < 0) {
		/* The blocks after a damaged header can still be read. */
		if (err->kind != OP_ERROR_DAMAGED || !segment->content.count)
			return -1;
		reader->damaged++;
	}
	while ((found = op_block_next(reader, err)) > 0) {
		struct op_cursor *payload = &reader->payload;

		if (reader->type == OP_BLOCK_RUN && !segment->run.writer)
			op_run_decode(payload, &segment->run);
		else if (reader->type == OP_BLOCK_STRINGS)
			decode_strings(segment, payload);
		else if (reader->type == OP_BLOCK_IMAGES)
			decode_images(segment, payload);
		else if (reader->type == OP_BLOCK_CONTEXTS)
			decode_contexts(segment, payload);
		else if (reader->type == OP_BLOCK_WINDOW)
			decode_window(segment, payload);
		reader->damaged += payload->failed;
	}
	segment->damaged_blocks = reader->damaged;
	return found;
}

static int compare_parts(const void *left, const void *right)
{
	const struct op_part *a = left;
	const struct op_part *b = right;

	return a->image != b->image ? OP_COMPARE(a->image, b->image) :
				      OP_COMPARE(a->window, b->window);
}

/* Points every reference to something undefined at a last string, image or context of our own. */
static void mend_references(struct op_segment *segment)
{
	uint32_t last_string = (uint32_t)segment->strings.count;

	pad_strings(segment, segment->strings.count + 1);
	pad_contexts(segment, segment->contexts.count + 1);
	op_each (context, &segment->contexts) {
		context->application = OP_MIN(context->application, last_string);
		context->comm = OP_MIN(context->comm, last_string);
		context->cgroup = OP_MIN(context->cgroup, last_string);
	}
	op_each (part, &segment->parts)
		pad_images(segment, part->image + 1);
	pad_images(segment, segment->images.count + 1);
}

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
	if (read_index(segment, err) < 0)
		return NULL;
	if (!segment->run.writer && !known_run) {
		op_error_set_as(err, OP_ERROR_DAMAGED, "the list of its events is damaged");
		return NULL;
	}
	if (!segment->run.writer)
		segment->run = op_run_copy(known_run);
	mend_references(segment);
	op_vector_sort(&segment->parts, compare_parts);
	return op_take(&segment);
}

bool op_segment_was_retired(int session_fd, uint32_t number)
{
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	struct op_error ignored;

	if (faccessat(session_fd, op_segment_name(number).text, F_OK, 0) == 0 ||
	    op_manifest_read(session_fd, &manifest, &ignored) < 0)
		return false;
	op_each (info, &manifest.segments) {
		if (info->number == number)
			return false;
	}
	return true;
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
	*op_vector_add(&segment->windows) =
		(struct op_window_info){ 1, 1, window->start_ns, window->end_ns,
					 .ledger = window->ledger };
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
	op_vector_deinit(&segment->event_times);
	op_vector_deinit(&segment->held);
	op_string_pool_deinit(&segment->text);
	op_buffer_deinit(&segment->content);
	op_block_reader_deinit(&segment->reader);
	free(segment);
}

static void pad_nodes(struct op_segment *segment, size_t count)
{
	struct op_node node = { .caller = OP_ROOT_NO_WAY_ON, .image = segment->images.count - 1 };

	while (segment->nodes.count < count)
		op_vector_push(&segment->nodes, node);
}

static void decode_nodes(struct op_segment *segment, struct op_cursor *payload)
{
	pad_nodes(segment, take_first_id(payload, segment->nodes.count, MAX_NODE_ID));
	while (payload->left) {
		uint32_t id = (uint32_t)segment->nodes.count;
		uint32_t distance = op_cursor_below(payload, id);
		uint64_t image = op_cursor_varint(payload);
		struct op_node node = {
			.offset = op_cursor_varint(payload),
			.caller = id - distance,
			/* A node newer than the index we read may name an image that we lack. */
			.image = OP_MIN(image >> 1, segment->images.count - 1),
			.is_return_address = image & 1,
		};

		if (!distance)
			op_cursor_fail(payload);
		if (!payload->failed)
			op_vector_push(&segment->nodes, node);
	}
}

int op_segment_read_stacks(struct op_segment *segment, struct op_error *err)
{
	auto_buffer struct op_buffer content = { 0 };
	auto_block_reader struct op_block_reader reader = { 0 };
	int found;

	if (segment->fd < 0)
		return 0;
	pad_nodes(segment, OP_FIRST_NODE);
	if (op_block_read_file(segment->fd, OP_STACKS_FILE, OP_FILE_STACKS, &content, &reader,
			       err) < 0) {
		if (!op_error_is_data_loss(err))
			return -1;

		/* One without a whole header is just being created. */
		reader.damaged +=
			err->kind == OP_ERROR_DAMAGED && content.count >= OP_FILE_HEADER_SIZE;
	}
	while ((found = op_block_next(&reader, err)) > 0) {
		if (reader.type == OP_BLOCK_NODES)
			decode_nodes(segment, &reader.payload);
		reader.damaged += reader.payload.failed;
	}
	segment->damaged_blocks += reader.damaged;
	return found;
}

int op_segment_read_part(struct op_segment *segment, const struct op_part *part,
			 struct op_entries *entries, struct op_error *err)
{
	struct op_file_name name = op_sample_file_name(part->image);
	uint64_t samples = 0;

	entries->count = 0;
	if (segment->fd < 0) {
		for (size_t i = (size_t)part->offset;
		     i < segment->held.count && segment->held.items[i].key.image == part->image;
		     i++)
			op_vector_push(entries, segment->held.items[i]);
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

	bool sound = op_entries_decode(&segment->reader.payload, part->image, entries);

	op_each (entry, entries) {
		struct op_entry_key *key = &entry->key;

		samples += entry->count;
		sound = sound && key->event < segment->run.events.count;
		key->context = OP_MIN(key->context, (uint32_t)segment->contexts.count - 1);
		if (segment->nodes.count && key->caller >= segment->nodes.count) {
			key->caller = OP_ROOT_NO_WAY_ON;
			segment->damaged_blocks = segment->damaged_blocks ?: 1;
		}
	}
	if (!sound || samples != part->samples)
		return op_fail_damaged(err, "%s: a block does not hold what the index says",
				       name.text);
	return 0;
}
