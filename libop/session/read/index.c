#include "libop/session/read/index.h"

#include "libop/session/format/segment_files.h"

#define DAMAGED "[damaged]"

static const struct op_image damaged_image = {
	.path = DAMAGED,
	.problem = "the block that described it is damaged",
};

static const char *keep(struct op_segment *segment, const char *text)
{
	return op_string_pool_keep(&segment->text, text);
}

/* The pad functions add placeholders until all the ids below count exist. */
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
	/* These string ids are out of range, so mend_references will point them at "[damaged]". */
	struct op_context context = { .application = OP_MAX_STORED_ID,
				      .comm = OP_MAX_STORED_ID,
				      .cgroup = OP_MAX_STORED_ID };

	while (segment->contexts.count < count)
		op_vector_push(&segment->contexts, context);
}

/* Decodes the definition of one id. It leaves the id alone if the record is malformed. */
typedef void record_decoder(struct op_segment *segment, uint32_t id, struct op_cursor *record);

static void decode_string(struct op_segment *segment, uint32_t id, struct op_cursor *record)
{
	const char *text = keep(segment, op_cursor_string(record));

	if (record->failed)
		return;
	pad_strings(segment, id + 1);
	segment->strings.items[id] = text;
}

static void decode_image(struct op_segment *segment, uint32_t id, struct op_cursor *record)
{
	struct op_image image = { .kind = op_cursor_below(record, UINT8_MAX) };
	enum op_id_kind id_kind = op_cursor_below(record, UINT8_MAX);
	struct op_cursor id_bytes = op_cursor_bytes(record);

	image.id = op_image_id_make(id_kind, id_bytes.at, id_bytes.left);
	image.path = keep(segment, op_cursor_string(record));
	image.problem = keep(segment, op_cursor_string(record));
	if (record->failed)
		return;
	pad_images(segment, id + 1);
	segment->images.items[id] = image;
}

static void decode_attributes(struct op_segment *segment, uint32_t id, struct op_cursor *record)
{
	/* A set may refer only to lower ids, so references cannot form a cycle. */
	if (id == OP_NO_ATTRIBUTES || !op_attributes_are_valid(*record, id)) {
		op_cursor_fail(record);
		return;
	}
	while (segment->attribute_sets.count <= id)
		op_vector_add(&segment->attribute_sets);
	segment->attribute_sets.items[id].count = 0;
	op_buffer_append(&segment->attribute_sets.items[id], record->at, record->left);
	op_cursor_take(record, record->left);
}

static void decode_context(struct op_segment *segment, uint32_t id, struct op_cursor *record)
{
	struct op_context context = { 0 };

	context.application = op_cursor_below(record, OP_MAX_STORED_ID);
	context.comm = op_cursor_below(record, OP_MAX_STORED_ID);
	context.cgroup = op_cursor_below(record, OP_MAX_STORED_ID);
	context.flags = (uint32_t)op_cursor_varint(record);
	context.tgid = (int32_t)op_cursor_signed(record);
	context.tid = (int32_t)op_cursor_signed(record);
	context.cpu = (int32_t)op_cursor_signed(record);
	if (record->left)
		context.attributes = op_cursor_below(record, OP_MAX_STORED_ID);
	if (record->failed)
		return;
	pad_contexts(segment, id + 1);
	segment->contexts.items[id] = context;
}

static void decode_record(struct op_segment *segment, struct op_cursor *payload, uint32_t id,
			  record_decoder *decode)
{
	struct op_cursor record = op_cursor_bytes(payload);

	decode(segment, id, &record);
	op_end_record(&record, payload, &segment->has_unknown_data);
}

static void decode_definitions(struct op_segment *segment, struct op_cursor *payload,
			       record_decoder *decode)
{
	while (payload->left)
		decode_record(segment, payload, op_cursor_below(payload, OP_MAX_STORED_ID), decode);
}

/* In version 1, a block has only the id of its first definition, and the others count on. */
static void decode_version_1_definitions(struct op_segment *segment, struct op_cursor *payload,
					 size_t defined, record_decoder *decode)
{
	for (uint32_t id = op_take_first_id(payload, defined, OP_MAX_STORED_ID); payload->left;
	     id++)
		decode_record(segment, payload, id, decode);
}

static void decode_version_1_strings(struct op_segment *segment, struct op_cursor *payload)
{
	uint32_t id = op_take_first_id(payload, segment->strings.count, OP_MAX_STORED_ID);

	while (payload->left)
		decode_string(segment, id++, payload);
}

static void decode_ledger(struct op_segment *segment, struct op_cursor *payload,
			  struct op_ledger *ledger)
{
	for (uint32_t item = 0, count = op_cursor_count(payload); item < count; item++) {
		uint64_t value = op_cursor_varint(payload);

		if (item < OP_LEDGER_ITEMS)
			ledger->counts[item] = value;
		else if (value)
			segment->has_unknown_data = true;
	}
}

static void decode_parts(struct op_parts *parts, size_t window, struct op_cursor *payload)
{
	for (uint32_t left = op_cursor_count(payload); left && !payload->failed; left--) {
		struct op_part *part = op_vector_add(parts);

		part->window = (uint32_t)window;
		part->image = op_cursor_below(payload, OP_MAX_STORED_ID);
		part->offset = op_cursor_varint(payload);
		part->samples = op_cursor_varint(payload);
	}
}

static void decode_event_times(struct op_segment *segment, struct op_cursor *payload,
			       struct op_window_info *window)
{
	window->first_event_time = (uint32_t)segment->event_times.count;
	if (payload->left)
		window->event_time_count = op_cursor_below(payload, OP_MAX_EVENTS + 1);
	for (uint32_t event = 0; event < window->event_time_count; event++) {
		struct op_event_time *time = op_vector_add(&segment->event_times);

		time->enabled_ns = op_cursor_varint(payload);
		time->running_ns = op_cursor_varint(payload);
	}
}

static void decode_window(struct op_segment *segment, struct op_cursor *payload)
{
	size_t earlier_parts = segment->parts.count;
	struct op_window_info window = { .first_sequence = op_cursor_varint(payload) };
	struct op_stack_extent stacks = { 0 };

	window.last_sequence = window.first_sequence + op_cursor_varint(payload);
	window.start_ns = op_cursor_varint(payload);
	window.end_ns = window.start_ns + op_cursor_varint(payload);
	decode_ledger(segment, payload, &window.ledger);
	decode_parts(&segment->parts, segment->windows.count, payload);
	window.monotonic_start = op_cursor_varint(payload);
	decode_event_times(segment, payload, &window);
	if (payload->left) {
		stacks.table = op_cursor_below(payload, UINT32_MAX);
		stacks.nodes = op_cursor_below(payload, OP_MAX_STORED_NODE_ID);
		stacks.leaves = op_cursor_below(payload, OP_MAX_STORED_ID);
		window.links_offset = op_cursor_varint(payload);
	}
	window.mark =
		payload->left ? op_string_pool_keep(&segment->text, op_cursor_string(payload)) : "";
	if (payload->failed) {
		segment->parts.count = earlier_parts;
		return;
	}
	op_vector_push(&segment->windows, window);
	segment->stacks = stacks;
}

static int decode_block(struct op_segment *segment, enum op_block_type type,
			struct op_cursor *payload, struct op_error *err)
{
	switch (type) {
	case OP_BLOCK_RUN:
		if (segment->run.writer || !op_run_decode(payload, &segment->run))
			break;
		segment->has_unknown_data |= segment->run.has_unknown_data;
		return op_run_check_features(&segment->run, err);
	case OP_BLOCK_VERSION_1_STRINGS:
		decode_version_1_strings(segment, payload);
		break;
	case OP_BLOCK_VERSION_1_IMAGES:
		decode_version_1_definitions(segment, payload, segment->images.count, decode_image);
		break;
	case OP_BLOCK_VERSION_1_CONTEXTS:
		decode_version_1_definitions(segment, payload, segment->contexts.count,
					     decode_context);
		break;
	case OP_BLOCK_STRINGS:
		decode_definitions(segment, payload, decode_string);
		break;
	case OP_BLOCK_IMAGES:
		decode_definitions(segment, payload, decode_image);
		break;
	case OP_BLOCK_ATTRIBUTES:
		decode_definitions(segment, payload, decode_attributes);
		break;
	case OP_BLOCK_CONTEXTS:
		decode_definitions(segment, payload, decode_context);
		break;
	case OP_BLOCK_WINDOW:
		decode_window(segment, payload);
		break;
	case OP_BLOCK_TOTALS:
		decode_parts(&segment->totals, 0, payload);
		break;
	default:
		break;
	}
	return 0;
}

static int compare_parts(const void *left, const void *right)
{
	const struct op_part *a = left;
	const struct op_part *b = right;

	return a->image != b->image ? OP_COMPARE(a->image, b->image) :
				      OP_COMPARE(a->window, b->window);
}

/* Adds a last string, image and context, for references to ids that were never defined. */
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

int op_index_read(struct op_segment *segment, struct op_error *err)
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
		if (decode_block(segment, reader->type, &reader->payload, err) < 0)
			return -1;
		op_block_end(reader);
	}
	segment->damaged_blocks = reader->damaged;
	segment->has_unknown_data |= reader->has_unknown_data;
	mend_references(segment);
	op_vector_sort(&segment->parts, compare_parts);
	op_vector_sort(&segment->totals, compare_parts);
	return found;
}
