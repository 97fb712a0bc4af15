#include "daemon/source/perf_data/stream.h"

#include <inttypes.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "libop/session/read/perf_data.h"
#include "libutil/units.h"

#define PIPE_HEADER_SIZE offsetof(struct op_perf_file_header, attribute_size)
#define LARGEST_SECTION (64 * OP_MIB)
#define UNPACKED_AT_ONCE (256 * OP_KIB)
#define TO_THE_END UINT64_MAX

struct op_perf_stream {
	FILE *file;
	struct op_notices *notices;
	uint64_t offset;
	uint64_t end;
	bool has_ended;

	/*
	 * All compressed records are one stream, so a record may begin in one and end in the next.
	 */
	void *unpacker;
	struct perf_event_header *packed;
	struct op_cursor packed_left;
	bool may_unpack_more;
	struct op_buffer unpacked;
	size_t unpacked_taken;
};

static bool read_section(FILE *file, struct op_perf_section section, struct op_buffer *bytes)
{
	if (section.size > LARGEST_SECTION || section.offset > INT64_MAX ||
	    fseeko(file, (off_t)section.offset, SEEK_SET) < 0)
		return false;
	op_vector_reserve(bytes, (size_t)section.size + 1);
	bytes->count = fread(bytes->items, 1, (size_t)section.size, file);
	return bytes->count == section.size;
}

/* Each is a perf_event_attr, and then the section with its ids. */
static int read_attributes(FILE *file, const struct op_perf_file_header *header,
			   struct op_perf_description *description, struct op_error *err)
{
	auto_buffer struct op_buffer all = { 0 };
	auto_buffer struct op_buffer ids = { 0 };
	uint64_t size = header->attribute_size - sizeof(struct op_perf_section);

	if (size > UINT16_MAX || !read_section(file, header->attributes, &all))
		return op_fail_as(err, OP_ERROR_DAMAGED,
				  "its list of events is cut short or damaged");
	for (struct op_cursor rest = op_buffer_cursor(&all);
	     rest.left >= header->attribute_size &&
	     description->attributes.count < OP_MOST_PERF_ATTRIBUTES;) {
		struct op_cursor attribute = op_cursor_take_part(&rest, size);
		struct op_perf_section section;

		op_cursor_copy(&rest, &section, sizeof(section));
		if (section.size > OP_MIB || !read_section(file, section, &ids))
			return op_fail_as(err, OP_ERROR_DAMAGED,
					  "the ids of its events are damaged");
		op_perf_add_attribute(description, attribute, op_buffer_cursor(&ids));
	}
	return 0;
}

static bool has_feature(const struct op_perf_file_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

/* After the data there is a section for each feature's bit. Returns false if any is missing. */
static bool read_features(FILE *file, const struct op_perf_file_header *header,
			  struct op_perf_description *description)
{
	struct op_perf_section place = { header->data.offset + header->data.size, sizeof(place) };
	auto_buffer struct op_buffer bytes = { 0 };

	for (unsigned feature = 0; feature <= OP_PERF_HEADER_CLOCK; feature++) {
		struct op_perf_section section;

		if (!has_feature(header, feature))
			continue;
		if (!read_section(file, place, &bytes))
			return false;
		memcpy(&section, bytes.items, sizeof(section));
		place.offset += sizeof(section);
		if (section.size > LARGEST_SECTION)
			continue;
		if (!read_section(file, section, &bytes))
			return false;
		op_perf_add_feature(description, feature, op_buffer_cursor(&bytes));
	}
	return true;
}

static int read_file_header(struct op_perf_stream *stream, struct op_perf_file_header *header,
			    struct op_perf_description *description, struct op_error *err)
{
	size_t rest = (size_t)OP_MIN(header->size, sizeof(*header)) - PIPE_HEADER_SIZE;

	if (fread(&header->attribute_size, 1, rest, stream->file) != rest)
		return op_fail_as(err, OP_ERROR_DAMAGED, "it ends within its header");
	if (fseeko(stream->file, 0, SEEK_SET) < 0)
		return op_fail(err,
			       "it is a whole perf.data, which cannot be read from a pipe; give "
			       "its path, or record with \"perf record -o -\"");
	if (has_feature(header, OP_PERF_HEADER_DIRECTORY))
		return op_fail_as(err, OP_ERROR_UNSUPPORTED,
				  "it is part of a recording with --threads; record without that");
	if (read_attributes(stream->file, header, description, err) < 0)
		return -1;
	if (!header->data.size)
		op_notify(
			stream->notices, OP_WARNING,
			"perf did not finish this recording, so it has no build-ids, and its last "
			"samples may be missing");
	else if (!read_features(stream->file, header, description))
		op_notify(stream->notices, OP_WARNING,
			  "the description at the end of the recording is cut short or damaged, so "
			  "build-ids may be missing");
	stream->offset = header->data.offset;
	stream->end = header->data.size ? header->data.offset + header->data.size : TO_THE_END;
	if (stream->offset > INT64_MAX || fseeko(stream->file, (off_t)stream->offset, SEEK_SET) < 0)
		return op_fail_as(err, OP_ERROR_DAMAGED, "its header is damaged");
	return 0;
}

static int read_header(struct op_perf_stream *stream, struct op_perf_description *description,
		       struct op_error *err)
{
	struct op_perf_file_header header = { 0 };

	if (fread(&header, 1, PIPE_HEADER_SIZE, stream->file) != PIPE_HEADER_SIZE ||
	    !op_is_perf_magic(header.magic))
		return op_fail(err, "it is not a recording of perf");
	if (memcmp(header.magic, &(uint64_t){ OP_PERF_MAGIC }, sizeof(header.magic)) != 0)
		return op_fail_as(
			err, OP_ERROR_UNSUPPORTED,
			"it is from a machine with the other byte order; import it on such a one");
	if (header.size < PIPE_HEADER_SIZE)
		return op_fail_as(err, OP_ERROR_DAMAGED, "its header is damaged");
	if (header.size > PIPE_HEADER_SIZE)
		return read_file_header(stream, &header, description, err);
	stream->offset = PIPE_HEADER_SIZE;
	stream->end = TO_THE_END;
	return 0;
}

struct op_perf_stream *op_perf_stream_open(FILE *file, struct op_perf_description *description,
					   struct op_notices *notices, struct op_error *err)
{
	struct op_perf_stream *stream = op_new(struct op_perf_stream);

	stream->file = file;
	stream->notices = notices;
	if (read_header(stream, description, err) < 0)
		op_perf_stream_close(op_take(&stream));
	return stream;
}

static void *end_early(struct op_perf_stream *stream, const char *why)
{
	op_notify(stream->notices, OP_WARNING,
		  "the recording %s at byte %" PRIu64 ", and all that came after is missing", why,
		  stream->offset);
	stream->has_ended = true;
	return NULL;
}

static bool read_bytes(struct op_perf_stream *stream, void *bytes, size_t size)
{
	if (size > stream->end - stream->offset)
		return end_early(stream, "is damaged");
	if (fread(bytes, 1, size, stream->file) != size)
		return end_early(stream, ferror(stream->file) ? "cannot be read" : "is cut short");
	stream->offset += size;
	return true;
}

/* Two kinds of record are followed by data that their size does not count. */
static bool skip_payload(struct op_perf_stream *stream, const struct perf_event_header *record)
{
	struct op_cursor body = op_perf_body(record);
	uint64_t left = 0;
	char bytes[4096];

	if (record->type == OP_PERF_HARDWARE_TRACE)
		left = op_cursor_native64(&body);
	else if (record->type == OP_PERF_TRACING_DATA)
		left = op_cursor_native32(&body);
	for (size_t size; (size = (size_t)OP_MIN(left, sizeof(bytes))); left -= size) {
		if (!read_bytes(stream, bytes, size))
			return false;
	}
	return true;
}

static bool is_at_end(const struct op_perf_stream *stream)
{
	if (stream->end != TO_THE_END)
		return stream->offset >= stream->end;
	return ungetc(getc(stream->file), stream->file) == EOF && !ferror(stream->file);
}

/* Real types are far below 256, so a larger one means that we are out of step with the records. */
static bool is_plausible(const struct perf_event_header *header)
{
	return header->size >= sizeof(*header) && header->type && header->type < 256;
}

static struct perf_event_header *read_stored(struct op_perf_stream *stream)
{
	struct perf_event_header header;

	if (is_at_end(stream)) {
		stream->has_ended = true;
		return stream->unpacked_taken < stream->unpacked.count ?
			       end_early(stream, "is cut short") :
			       NULL;
	}
	if (!read_bytes(stream, &header, sizeof(header)))
		return NULL;
	if (!is_plausible(&header))
		return end_early(stream, "is damaged");

	auto_free struct perf_event_header *record = op_resize(NULL, header.size, 1);

	*record = header;
	if (!read_bytes(stream, record + 1, header.size - sizeof(header)) ||
	    !skip_payload(stream, record))
		return NULL;
	return op_take(&record);
}

#ifdef HAVE_ZSTD

static void unpack_more(struct op_perf_stream *stream)
{
	struct op_buffer *unpacked = &stream->unpacked;

	stream->unpacker = stream->unpacker ?: ZSTD_createDStream();
	op_vector_drop_first(unpacked, stream->unpacked_taken);
	stream->unpacked_taken = 0;
	op_vector_reserve(unpacked, unpacked->count + UNPACKED_AT_ONCE);

	ZSTD_inBuffer in = { stream->packed_left.at, stream->packed_left.left, 0 };
	ZSTD_outBuffer out = { unpacked->items + unpacked->count, UNPACKED_AT_ONCE, 0 };

	if (!stream->unpacker || ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &out, &in)))
		end_early(stream, "cannot be decompressed");
	op_cursor_take(&stream->packed_left, in.pos);
	unpacked->count += out.pos;
	stream->may_unpack_more = stream->packed_left.left || out.pos == out.size;
}

static void destroy_unpacker(void *unpacker)
{
	ZSTD_freeDStream(unpacker);
}

#else

static void unpack_more(struct op_perf_stream *stream)
{
	end_early(stream, "needs an opscope that is built with libzstd");
}

static void destroy_unpacker(void *unpacker)
{
	(void)unpacker;
}

#endif

static struct perf_event_header *take_unpacked(struct op_perf_stream *stream)
{
	size_t left = stream->unpacked.count - stream->unpacked_taken;
	struct perf_event_header header;

	if (left < sizeof(header))
		return NULL;

	const uint8_t *bytes = stream->unpacked.items + stream->unpacked_taken;

	memcpy(&header, bytes, sizeof(header));
	if (!is_plausible(&header))
		return end_early(stream, "is damaged");
	if (left < header.size)
		return NULL;
	stream->unpacked_taken += header.size;
	return memcpy(op_resize(NULL, header.size, 1), bytes, header.size);
}

static void begin_unpacking(struct op_perf_stream *stream, struct perf_event_header *record)
{
	struct op_cursor *left = &stream->packed_left;

	free(stream->packed);
	stream->packed = record;
	stream->may_unpack_more = true;
	*left = op_perf_body(record);
	if (record->type == OP_PERF_COMPRESSED_AND_PADDED) {
		uint64_t size = op_cursor_native64(left);

		left->left = (size_t)OP_MIN(size, left->left);
	}
}

struct perf_event_header *op_perf_stream_next(struct op_perf_stream *stream)
{
	while (!stream->has_ended) {
		struct perf_event_header *record = take_unpacked(stream);

		if (record || stream->has_ended)
			return record;
		if (stream->may_unpack_more) {
			unpack_more(stream);
			continue;
		}
		record = read_stored(stream);
		if (!record || (record->type != OP_PERF_COMPRESSED &&
				record->type != OP_PERF_COMPRESSED_AND_PADDED))
			return record;
		begin_unpacking(stream, record);
	}
	return NULL;
}

void op_perf_stream_close(struct op_perf_stream *stream)
{
	if (!stream)
		return;
	destroy_unpacker(stream->unpacker);
	free(stream->packed);
	op_buffer_deinit(&stream->unpacked);
	free(stream);
}
