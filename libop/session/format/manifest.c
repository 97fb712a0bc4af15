#include "libop/session/format/manifest.h"

#include <sys/random.h>

#include "libop/session/format/block.h"

enum { FLAG_EXCERPT = 1 };

int op_manifest_init(struct op_manifest *manifest, struct op_error *err)
{
	*manifest = (struct op_manifest){ .next_segment = 1, .next_sequence = 1 };
	return op_manifest_ensure_uuid(manifest, err);
}

int op_manifest_ensure_uuid(struct op_manifest *manifest, struct op_error *err)
{
	if (manifest->uuid[6])
		return 0;
	if (getrandom(manifest->uuid, OP_UUID_SIZE, 0) != OP_UUID_SIZE)
		return op_fail_os(err, errno, "cannot get random bytes for the session's id");
	/* These bits mark a random UUID: version 4, variant 1 of RFC 4122. */
	manifest->uuid[6] = (manifest->uuid[6] & 0x0f) | 0x40;
	manifest->uuid[8] = (manifest->uuid[8] & 0x3f) | 0x80;
	return 0;
}

void op_manifest_deinit(struct op_manifest *manifest)
{
	op_each (run, &manifest->runs)
		op_run_deinit(run);
	op_vector_deinit(&manifest->runs);
	op_vector_deinit(&manifest->segments);
}

static void encode_segments(const struct op_manifest *manifest, struct op_buffer *payload)
{
	auto_buffer struct op_buffer record = { 0 };

	op_each (segment, &manifest->segments) {
		record.count = 0;
		op_buffer_put_varint(&record, segment->number);
		op_buffer_put_varint(&record, segment->run);
		op_buffer_put_varint(&record, segment->first_sequence);
		op_buffer_put_varint(&record, segment->start_ns);
		op_buffer_put_varint(&record, segment->next_sequence);
		op_buffer_put_varint(&record, segment->end_ns);
		op_buffer_put_varint(&record, segment->samples);
		op_buffer_put_varint(&record, segment->resolution_ns);
		op_buffer_put_varint(&record, segment->stack_table);
		op_buffer_put_bytes(payload, record.items, record.count);
	}
}

static void decode_segments(struct op_cursor *payload, struct op_manifest *manifest)
{
	while (payload->left) {
		struct op_cursor record = op_cursor_bytes(payload);
		struct op_segment_info *segment = op_vector_add(&manifest->segments);

		segment->number = op_cursor_below(&record, UINT32_MAX);
		segment->run = op_cursor_below(&record, UINT32_MAX);
		segment->first_sequence = op_cursor_varint(&record);
		segment->start_ns = op_cursor_varint(&record);
		segment->next_sequence = op_cursor_varint(&record);
		segment->end_ns = op_cursor_varint(&record);
		segment->samples = op_cursor_varint(&record);
		segment->resolution_ns = record.left ? op_cursor_varint(&record) : 0;
		segment->stack_table = record.left ? op_cursor_below(&record, UINT32_MAX) : 0;
		op_end_record(&record, payload, &manifest->has_unknown_data);
	}
}

static void put_session(const struct op_manifest *manifest, struct op_buffer *file)
{
	auto_buffer struct op_buffer payload = { 0 };

	op_buffer_append(&payload, manifest->uuid, OP_UUID_SIZE);
	op_buffer_put_varint(&payload, manifest->next_segment);
	op_buffer_put_varint(&payload, manifest->next_sequence);
	op_buffer_put_varint(&payload, manifest->dropped_samples);
	op_buffer_put_varint(&payload, manifest->dropped_until_ns);
	op_buffer_put_varint(&payload, manifest->is_excerpt ? FLAG_EXCERPT : 0);
	op_put_block(file, OP_BLOCK_SESSION, &payload);
}

static void decode_session(struct op_cursor *payload, struct op_manifest *manifest)
{
	op_cursor_copy(payload, manifest->uuid, OP_UUID_SIZE);
	manifest->next_segment = op_cursor_below(payload, UINT32_MAX);
	manifest->next_sequence = op_cursor_varint(payload);
	if (!payload->left)
		return;
	manifest->dropped_samples = op_cursor_varint(payload);
	manifest->dropped_until_ns = op_cursor_varint(payload);

	uint64_t flags = payload->left ? op_cursor_varint(payload) : 0;

	manifest->is_excerpt = flags & FLAG_EXCERPT;
	manifest->has_unknown_data |= (flags & ~(uint64_t)FLAG_EXCERPT) != 0;
}

int op_manifest_check_rewritable(const struct op_manifest *manifest, struct op_error *err)
{
	bool has_unknown_data = manifest->has_unknown_data;

	op_each (run, &manifest->runs)
		has_unknown_data |= run->has_unknown_data;
	return has_unknown_data ? op_fail_as_unknown_data(err) : 0;
}

void op_manifest_encode(const struct op_manifest *manifest, struct op_buffer *file)
{
	auto_buffer struct op_buffer payload = { 0 };

	op_put_file_header(file, OP_FILE_MANIFEST);
	put_session(manifest, file);
	op_each (run, &manifest->runs) {
		op_run_encode(run, &payload);
		op_put_block(file, OP_BLOCK_RUN, &payload);
	}
	encode_segments(manifest, &payload);
	op_put_block(file, OP_BLOCK_SEGMENTS, &payload);

	/* This block is written twice, because it cannot be rebuilt from the segments. */
	put_session(manifest, file);
}

int op_manifest_write(int session_fd, const struct op_manifest *manifest,
		      const struct op_ownership *ownership, struct op_error *err)
{
	auto_buffer struct op_buffer file = { 0 };

	op_manifest_encode(manifest, &file);
	if (op_replace_private(session_fd, OP_MANIFEST_FILE, file.items, file.count, ownership) <
		    0 ||
	    fsync(session_fd) < 0)
		return op_fail_os(err, errno, "cannot write the session's manifest");
	return 0;
}

int op_manifest_read(int session_fd, struct op_manifest *manifest, struct op_error *err)
{
	auto_buffer struct op_buffer file = { 0 };
	auto_block_reader struct op_block_reader reader = { 0 };
	bool has_segments = false;
	int found;

	if (op_block_read_file(session_fd, OP_MANIFEST_FILE, OP_FILE_MANIFEST, &file, &reader,
			       err) < 0) {
		if (err->kind != OP_ERROR_DAMAGED)
			return -1;
		reader.damaged++;
	}
	while ((found = op_block_next(&reader, err)) > 0) {
		struct op_cursor *payload = &reader.payload;
		struct op_run run;

		if (reader.type == OP_BLOCK_SESSION) {
			decode_session(payload, manifest);
		} else if (reader.type == OP_BLOCK_RUN && op_run_decode(payload, &run)) {
			op_vector_push(&manifest->runs, run);
			if (op_run_check_features(&run, err) < 0)
				return -1;
		} else if (reader.type == OP_BLOCK_SEGMENTS) {
			decode_segments(payload, manifest);
			has_segments = true;
		}
		op_block_end(&reader);
	}
	if (found < 0)
		return -1;
	manifest->has_unknown_data |= reader.has_unknown_data;
	op_each (info, &manifest->segments)
		reader.damaged += !op_manifest_run(manifest, info->run);
	if (reader.damaged || !has_segments)
		return op_fail_damaged(err, "its manifest is damaged");
	return 0;
}

const struct op_run *op_manifest_run(const struct op_manifest *manifest, uint32_t number)
{
	op_each (run, &manifest->runs) {
		if (run->number == number)
			return run;
	}
	return NULL;
}

bool op_manifest_lists_segment(const struct op_manifest *manifest, uint32_t number)
{
	op_each (info, &manifest->segments) {
		if (info->number == number)
			return true;
	}
	return false;
}

bool op_manifest_uses_stack_table(const struct op_manifest *manifest, uint32_t number)
{
	op_each (info, &manifest->segments) {
		if (info->stack_table == number)
			return true;
	}
	return false;
}

struct op_file_name op_segment_name(uint32_t number)
{
	struct op_file_name name;

	snprintf(name.text, sizeof(name.text), "%08u", number);
	return name;
}

bool op_segment_number(const char *name, uint32_t *number)
{
	*number = (uint32_t)strtoul(name, NULL, 10);
	return *number < UINT32_MAX && strcmp(name, op_segment_name(*number).text) == 0;
}

void op_segment_info_count(struct op_segment_info *info, uint64_t last_sequence, uint64_t end_ns,
			   const struct op_ledger *ledger)
{
	info->next_sequence = last_sequence + 1;
	info->end_ns = OP_MAX(info->end_ns, end_ns);
	info->samples += ledger->counts[OP_STORED];
}
