#include "libop/session/format/block.h"

#define ZLIB_CONST
#include <zlib.h>

#include "libutil/file.h"
#include "libutil/units.h"

#define FILE_MAGIC "OPSCOPE"
#define MAX_FILE_SIZE OP_GIB
#define MAX_SEARCH (256 * OP_MIB)

enum { BLOCK_MARK = 0xb10c, CHECKED_HEADER_SIZE = 8, WORTH_COMPRESSING = 96, MAX_RATIO = 1032 };
enum { FLAG_REQUIRED = 1, FLAG_DEFLATED = 2 };

struct block_header {
	unsigned mark;
	unsigned type;
	unsigned flags;
	uint32_t size;
	uint32_t checksum;
};

void op_put_file_header(struct op_buffer *file, enum op_file_kind kind)
{
	/* Sessions of both versions share the image store, and its files have not changed. */
	bool is_in_image_store = kind == OP_FILE_SYMBOLS || kind == OP_FILE_JIT;

	op_buffer_append(file, FILE_MAGIC, sizeof(FILE_MAGIC));
	op_buffer_put_fixed(file, is_in_image_store ? 1 : OP_FORMAT_VERSION, 2);
	op_buffer_put_fixed(file, kind, 2);
}

static int fail_as_too_new(struct op_error *err, const char *what, unsigned number)
{
	return op_fail_as(err, OP_ERROR_UNSUPPORTED,
			  "it needs a later opscope (%s %u); upgrade to read it", what, number);
}

int op_fail_as_unknown_data(struct op_error *err)
{
	return op_fail_as(err, OP_ERROR_UNSUPPORTED,
			  "it holds data from a later opscope, which this one would lose; upgrade");
}

int op_check_file_header(struct op_cursor *file, enum op_file_kind kind, struct op_error *err)
{
	const uint8_t *magic = op_cursor_take(file, sizeof(FILE_MAGIC));
	unsigned version = (unsigned)op_cursor_fixed(file, 2);
	unsigned found_kind = (unsigned)op_cursor_fixed(file, 2);

	if (file->failed || memcmp(magic, FILE_MAGIC, sizeof(FILE_MAGIC)) != 0)
		return op_fail_damaged(err, "its header is damaged");
	if (version > OP_FORMAT_VERSION)
		return fail_as_too_new(err, "format version", version);
	return found_kind == kind ? 0 : op_fail_damaged(err, "its header is damaged");
}

static bool deflate_payload(const struct op_buffer *payload, bool repeats, struct op_buffer *out)
{
	z_stream stream = { .next_in = payload->items, .avail_in = (uInt)payload->count };
	bool small = payload->count < 4096;

	/* For a small block, clearing zlib's default tables would cost more than compressing. */
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, small ? -12 : -15, small ? 6 : 8,
			 repeats ? Z_DEFAULT_STRATEGY : Z_RLE) != Z_OK)
		return false;
	op_buffer_put_varint(out, payload->count);
	op_vector_reserve(out, payload->count);
	stream.next_out = out->items + out->count;
	stream.avail_out = (uInt)(payload->count - out->count);

	bool fits = deflate(&stream, Z_FINISH) == Z_STREAM_END;

	out->count += stream.total_out;
	deflateEnd(&stream);
	return fits;
}

static uint32_t block_checksum(const uint8_t *header, const uint8_t *body, size_t size)
{
	uLong checksum = crc32(0, header, CHECKED_HEADER_SIZE);

	return (uint32_t)(size ? crc32(checksum, body, (uInt)size) : checksum);
}

/*
 * Compressing symbols would be a third of the collector's work on a first run. Leaves hardly
 * shrink, and a report reads them again for each segment that shares them.
 */
static bool is_worth_deflating(enum op_block_type type)
{
	return type != OP_BLOCK_SYMBOLS && type != OP_BLOCK_LEAVES;
}

static void put_block(struct op_buffer *file, enum op_block_type type, unsigned flags,
		      struct op_buffer *payload)
{
	auto_buffer struct op_buffer deflated = { 0 };
	/* Entries are differences of sorted numbers, so searching for repeats gains nothing. */
	bool has_repeats = type != OP_BLOCK_ENTRIES;
	bool is_deflated = payload->count >= WORTH_COMPRESSING && is_worth_deflating(type) &&
			   deflate_payload(payload, has_repeats, &deflated);
	const struct op_buffer *body = is_deflated ? &deflated : payload;
	size_t start = file->count;

	op_buffer_put_fixed(file, BLOCK_MARK, 2);
	op_buffer_put_fixed(file, type, 1);
	op_buffer_put_fixed(file, flags | (is_deflated ? FLAG_DEFLATED : 0), 1);
	op_buffer_put_fixed(file, body->count, 4);
	op_buffer_put_fixed(file, block_checksum(file->items + start, body->items, body->count), 4);
	op_buffer_append(file, body->items, body->count);
	payload->count = 0;
}

void op_put_block(struct op_buffer *file, enum op_block_type type, struct op_buffer *payload)
{
	put_block(file, type, FLAG_REQUIRED, payload);
}

void op_put_optional_block(struct op_buffer *file, enum op_block_type type,
			   struct op_buffer *payload)
{
	put_block(file, type, 0, payload);
}

static struct block_header take_header(struct op_cursor *input)
{
	struct block_header header;

	header.mark = (unsigned)op_cursor_fixed(input, 2);
	header.type = (unsigned)op_cursor_fixed(input, 1);
	header.flags = (unsigned)op_cursor_fixed(input, 1);
	header.size = (uint32_t)op_cursor_fixed(input, 4);
	header.checksum = (uint32_t)op_cursor_fixed(input, 4);
	return header;
}

static bool inflate_payload(struct op_block_reader *reader)
{
	uint64_t size = op_cursor_varint(&reader->payload);
	z_stream stream = { .next_in = reader->payload.at, .avail_in = (uInt)reader->payload.left };

	if (!size || size > OP_MAX_BLOCK_SIZE || size / MAX_RATIO > reader->payload.left ||
	    inflateInit2(&stream, -15) != Z_OK)
		return false;
	op_vector_reserve(&reader->inflated, (size_t)size);
	stream.next_out = reader->inflated.items;
	stream.avail_out = (uInt)size;

	bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_out == size;

	inflateEnd(&stream);
	reader->payload = op_cursor_over(reader->inflated.items, (size_t)size);
	return whole;
}

enum block_state { BLOCK_WHOLE, BLOCK_CUT_SHORT, BLOCK_DAMAGED };

/* Moves past the block only if it is whole. */
static enum block_state take_block(struct op_block_reader *reader, struct block_header *header)
{
	struct op_cursor input = reader->input;

	*header = take_header(&input);
	if (input.failed)
		return BLOCK_CUT_SHORT;
	if (header->mark != BLOCK_MARK || header->size > OP_MAX_BLOCK_SIZE)
		return BLOCK_DAMAGED;

	const uint8_t *body = op_cursor_take(&input, header->size);

	if (input.failed)
		return BLOCK_CUT_SHORT;
	reader->payload = op_cursor_over(body, header->size);
	if (block_checksum(reader->input.at, body, header->size) != header->checksum ||
	    ((header->flags & FLAG_DEFLATED) && !inflate_payload(reader))) {
		reader->searched += header->size;
		return BLOCK_DAMAGED;
	}
	reader->input = input;
	return BLOCK_WHOLE;
}

/* Finds the next whole block. After damage, it tries each following byte as a block's start. */
static bool find_block(struct op_block_reader *reader, struct block_header *header)
{
	enum block_state first = take_block(reader, header);
	enum block_state state = first;

	while (state != BLOCK_WHOLE && reader->input.left > 1 && reader->searched < MAX_SEARCH) {
		op_cursor_take(&reader->input, 1);
		state = take_block(reader, header);
	}
	if (first == BLOCK_DAMAGED || (first == BLOCK_CUT_SHORT && state == BLOCK_WHOLE))
		reader->damaged++;
	return state == BLOCK_WHOLE;
}

int op_block_next(struct op_block_reader *reader, struct op_error *err)
{
	struct block_header header;

	while (find_block(reader, &header)) {
		bool known_flags = !(header.flags & ~(unsigned)(FLAG_REQUIRED | FLAG_DEFLATED));

		reader->type = header.type;
		if (header.type && header.type < OP_BLOCK_TYPE_END && known_flags)
			return 1;
		if (header.flags & FLAG_REQUIRED)
			return fail_as_too_new(err, "block type", header.type);
		reader->has_unknown_data = true;
	}
	reader->input.left = 0;
	return 0;
}

void op_block_end(struct op_block_reader *reader)
{
	reader->damaged += reader->payload.failed;
	reader->has_unknown_data |= reader->payload.left > 0;
}

bool op_end_record(const struct op_cursor *record, struct op_cursor *payload,
		   bool *has_unknown_data)
{
	if (record->failed)
		op_cursor_fail(payload);
	*has_unknown_data |= record->left > 0;
	return !record->failed;
}

void op_block_reader_deinit(struct op_block_reader *reader)
{
	op_buffer_deinit(&reader->inflated);
}

int op_fail_to_read_file(struct op_error *err, int code, const char *name)
{
	op_error_set(err, code, "cannot read %s", name);
	if (code == EISDIR || code == ENODEV || code == ELOOP || code == EFBIG)
		err->kind = OP_ERROR_DAMAGED;
	return -1;
}

int op_block_read_file(int dir_fd, const char *name, enum op_file_kind kind,
		       struct op_buffer *content, struct op_block_reader *reader,
		       struct op_error *err)
{
	if (op_read_file(dir_fd, name, MAX_FILE_SIZE, content) < 0)
		return op_fail_to_read_file(err, errno, name);
	reader->input = op_buffer_cursor(content);
	if (op_check_file_header(&reader->input, kind, err) < 0)
		return op_fail_within(err, "%s", name);
	return 0;
}

/* Call after op_read_at has failed. It is damage only if the offset lies outside the file. */
static int fail_to_read_block(struct op_error *err, const char *state)
{
	if (errno == ENODATA || errno == EINVAL)
		return op_fail_damaged(err, "a block is %s", state);
	return op_fail_os(err, errno, "cannot read a block");
}

int op_block_read_at(int fd, uint64_t offset, enum op_block_type type, struct op_buffer *content,
		     struct op_block_reader *reader, struct op_error *err)
{
	uint8_t bytes[OP_BLOCK_HEADER_SIZE];

	if (op_read_at(fd, bytes, sizeof(bytes), offset) < 0)
		return fail_to_read_block(err, "missing");

	struct op_cursor cursor = op_cursor_over(bytes, sizeof(bytes));
	struct block_header header = take_header(&cursor);

	if (header.mark != BLOCK_MARK || header.size > OP_MAX_BLOCK_SIZE)
		return op_fail_damaged(err, "a block is damaged");
	op_vector_reserve(content, sizeof(bytes) + header.size);
	content->count = sizeof(bytes) + header.size;
	if (op_read_at(fd, content->items, content->count, offset) < 0)
		return fail_to_read_block(err, "cut short");
	reader->input = op_buffer_cursor(content);

	unsigned damaged_before = reader->damaged;
	int found = op_block_next(reader, err);

	if (found < 0)
		return -1;

	/* If the size is damaged, the reader can have gone on to a block of another window. */
	if (!found || reader->damaged != damaged_before || reader->type != type)
		return op_fail_damaged(err, "a block is damaged");
	return 0;
}
