#include "libop/store/jit_store.h"

#include "libop/session/format/block.h"
#include "libop/store/image_store.h"
#include "libutil/file.h"

int op_jit_store_append(int images_fd, const struct op_image_id *id,
			const struct op_jit_piece *piece, const struct op_ownership *ownership,
			struct op_error *err)
{
	auto_free char *name = op_image_store_name(id, OP_KEPT_JIT);
	auto_close int fd = op_append_private(images_fd, name, ownership);
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer bytes = { 0 };
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

	if (size < 0)
		return op_fail_os(err, errno, "cannot write images/%s", name);
	if (size == 0)
		op_put_file_header(&bytes, OP_FILE_JIT);
	op_buffer_put_varint(&payload, piece->format);
	op_buffer_put_varint(&payload, piece->offset);
	op_buffer_put_varint(&payload, piece->after);
	op_buffer_put_bytes(&payload, piece->bytes, piece->size);
	op_put_block(&bytes, OP_BLOCK_JIT_PIECE, &payload);
	if (op_write_all(fd, bytes.items, bytes.count) == 0 && fdatasync(fd) == 0) {
		op_image_store_count_space(op_space_for((uint64_t)size + bytes.count) -
					   op_space_for((uint64_t)size));
		return 0;
	}
	op_error_set(err, errno, "cannot write images/%s", name);
	if (ftruncate(fd, size) < 0)
		op_error_append(err, ", and it is left damaged");
	return -1;
}

/* A perf map or a jitdump that is being reassembled from its pieces. */
struct assembly {
	struct op_buffer unparsed;
	uint64_t size;
	bool is_cut;
	uint64_t whole_until; /* if it is cut, the time up to which it is complete */
};

static void finish_dump(struct op_jit_code *code, struct assembly *dump)
{
	struct op_cursor file = op_buffer_cursor(&dump->unparsed);

	op_jitdump_parse(code, &file);
}

static void add_piece(struct op_jit_code *code, struct assembly files[OP_JIT_FORMATS],
		      struct op_cursor *payload)
{
	enum op_jit_format format = op_cursor_below(payload, OP_JIT_FORMATS);
	uint64_t offset = op_cursor_varint(payload);
	uint64_t after = op_cursor_varint(payload);
	struct op_cursor bytes = op_cursor_bytes(payload);
	struct assembly *file = &files[format];

	/* After a missing piece, it is unknown where the next line or record starts. */
	if (payload->failed || (offset && offset != file->size)) {
		code->is_damaged = true;
		return;
	}
	file->is_cut = !bytes.left;
	file->whole_until = after;
	if (file->is_cut)
		return;
	if (!offset && format == OP_JIT_DUMP)
		finish_dump(code, file);
	if (!offset)
		file->unparsed.count = 0;
	file->size = offset + bytes.left;
	op_buffer_append(&file->unparsed, bytes.at, bytes.left);
	if (format == OP_JIT_DUMP || !file->unparsed.count)
		return;

	struct op_cursor text = op_buffer_cursor(&file->unparsed);

	op_perf_map_parse(code, &text, after);
	memmove(file->unparsed.items, text.at, text.left);
	file->unparsed.count = text.left;
}

int op_jit_store_load(int images_fd, const struct op_image_id *id, struct op_jit_code *code,
		      struct op_error *err)
{
	auto_free char *name = op_image_store_name(id, OP_KEPT_JIT);
	auto_buffer struct op_buffer content = { 0 };
	auto_block_reader struct op_block_reader reader = { 0 };
	struct assembly files[OP_JIT_FORMATS] = { 0 };
	int found;

	if (images_fd < 0)
		return op_fail_os(err, ENOENT, "there is no image store");
	if (op_block_read_file(images_fd, name, OP_FILE_JIT, &content, &reader, err) < 0)
		return -1;
	while ((found = op_block_next(&reader, err)) > 0) {
		if (reader.type == OP_BLOCK_JIT_PIECE)
			add_piece(code, files, &reader.payload);
	}
	finish_dump(code, &files[OP_JIT_DUMP]);
	for (size_t format = 0; format < OP_JIT_FORMATS; format++) {
		if (files[format].is_cut)
			op_jit_code_cut(code, files[format].whole_until);
		op_buffer_deinit(&files[format].unparsed);
	}
	code->is_damaged |= reader.damaged > 0;
	op_jit_code_finish(code);
	return found;
}
