#include "libop/session/read/stack_files.h"

#include "libop/session/format/segment_files.h"
#include "libutil/text.h"

struct stack_file {
	const char *path; /* from the segment's directory */
	enum op_file_kind kind;
	enum op_block_type block_type;

	/* Decodes one block, and returns how many ids are then defined. */
	size_t (*decode)(struct op_segment *segment, struct op_cursor *payload);
	size_t wanted_ids;
};

/* It stops once it has the wanted ids, since the rest belongs to later windows. */
static int read_stack_file(struct op_segment *segment, const struct stack_file *file,
			   struct op_error *err)
{
	auto_buffer struct op_buffer content = { 0 };
	auto_block_reader struct op_block_reader reader = { 0 };
	size_t defined = 0;
	int found = 0;

	if (op_block_read_file(segment->fd, file->path, file->kind, &content, &reader, err) < 0) {
		if (!op_error_is_data_loss(err))
			return -1;

		/* A file without a whole header is still being created. */
		reader.damaged +=
			err->kind == OP_ERROR_DAMAGED && content.count >= OP_FILE_HEADER_SIZE;
	}
	while (defined < file->wanted_ids && (found = op_block_next(&reader, err)) > 0) {
		if (reader.type == file->block_type)
			defined = file->decode(segment, &reader.payload);
		op_block_end(&reader);
	}
	segment->damaged_blocks += reader.damaged;
	segment->has_unknown_data |= reader.has_unknown_data;
	return found < 0 ? -1 : 0;
}

static char *path_of(const struct op_segment *segment, const char *prefix)
{
	return op_format("../%s", op_stack_file_name(prefix, segment->stacks.table).text);
}

static void pad_nodes(struct op_segment *segment, size_t count)
{
	struct op_node node = { .caller = OP_ROOT_CALLER_NOT_FOUND,
				.image = segment->images.count - 1 };

	while (segment->nodes.count < count)
		op_vector_push(&segment->nodes, node);
}

static size_t decode_nodes(struct op_segment *segment, struct op_cursor *payload)
{
	pad_nodes(segment, op_take_first_id(payload, segment->nodes.count, OP_MAX_STORED_NODE_ID));
	while (payload->left) {
		uint32_t id = (uint32_t)segment->nodes.count;
		uint32_t distance = op_cursor_below(payload, id + 1);
		uint64_t image = op_cursor_varint(payload);
		struct op_node node = {
			.offset = op_cursor_varint(payload),
			.caller = id - distance,
			/* Another segment's node may be in an image that this one lacks. */
			.image = OP_MIN(image >> 1, segment->images.count - 1),
			.is_return_address = image & 1,
		};

		if (!distance)
			op_cursor_fail(payload);
		if (!payload->failed)
			op_vector_push(&segment->nodes, node);
	}
	return segment->nodes.count;
}

int op_read_nodes(struct op_segment *segment, struct op_error *err)
{
	auto_free char *path = path_of(segment, OP_NODES_PREFIX);
	struct stack_file file = { path, OP_FILE_NODES, OP_BLOCK_NODES, decode_nodes,
				   OP_FIRST_NODE + segment->stacks.nodes };

	pad_nodes(segment, OP_FIRST_NODE);
	if (!segment->stacks.table) {
		file.path = OP_VERSION_1_STACKS_FILE;
		file.wanted_ids = SIZE_MAX;
	} else if (!segment->stacks.nodes) {
		return 0;
	}
	return read_stack_file(segment, &file, err);
}

static size_t decode_leaves(struct op_segment *segment, struct op_cursor *payload)
{
	uint32_t first = op_take_first_id(payload, segment->leaves.count, OP_MAX_STORED_ID);
	uint32_t count = op_cursor_count(payload);
	struct op_leaf leaf = { 0 };

	while (segment->leaves.count < first)
		op_vector_push(&segment->leaves, OP_DAMAGED_LEAF);

	size_t start = segment->leaves.count;

	for (uint32_t i = 0; i < count; i++) {
		leaf.context += (uint32_t)op_cursor_signed(payload);
		op_vector_push(&segment->leaves, leaf);
	}
	for (uint32_t i = 0; i < count; i++) {
		leaf.offset += (uint64_t)op_cursor_signed(payload);
		segment->leaves.items[start + i].offset = leaf.offset;
	}
	for (uint32_t i = 0; i < count; i++) {
		leaf.caller += (uint32_t)op_cursor_signed(payload);
		segment->leaves.items[start + i].caller = leaf.caller;
	}
	if (payload->failed)
		segment->leaves.count = start;
	return segment->leaves.count;
}

int op_read_leaves(struct op_segment *segment, struct op_error *err)
{
	auto_free char *path = path_of(segment, OP_LEAVES_PREFIX);
	const struct stack_file file = { path, OP_FILE_LEAVES, OP_BLOCK_LEAVES, decode_leaves,
					 segment->stacks.leaves };

	return read_stack_file(segment, &file, err);
}
