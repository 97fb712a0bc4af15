/*
 * A session and its image store. The input is blocks: a file's number, a type, and a piece. They
 * are framed here, so that checksums are no obstacle; type 0 is bytes to put in as they are.
 */
#include "libop/session/read/recovery.h"
#include "libop/session/read/window_reader.h"
#include "libop/session/write/merge.h"
#include "libop/store/image_store.h"
#include "libop/store/jit_store.h"
#include "libutil/directory.h"
#include "tests/fuzz/fuzz.h"

static const struct {
	const char *path;
	enum op_file_kind kind;
} files[] = {
	{ "s/manifest", OP_FILE_MANIFEST },	     { "s/00000001/index", OP_FILE_INDEX },
	{ "s/00000001/stacks", OP_FILE_NODES },	     { "s/00000001/0.samples", OP_FILE_SAMPLES },
	{ "s/01.symbols", OP_FILE_SYMBOLS },	     { "s/01.jit", OP_FILE_JIT },
	{ "s/00000001/1.samples", OP_FILE_SAMPLES }, { "s/00000001/links", OP_FILE_LINKS },
	{ "s/nodes.00000001", OP_FILE_NODES },	     { "s/leaves.00000001", OP_FILE_LEAVES },
};

static void write_files(struct op_cursor input)
{
	struct op_buffer contents[OP_COUNT_OF(files)] = { 0 };
	auto_buffer struct op_buffer payload = { 0 };

	op_make_directories("s/00000001", 0700);
	for (size_t i = 0; i < OP_COUNT_OF(files); i++)
		op_put_file_header(&contents[i], files[i].kind);
	for (int blocks = 0; input.left > 2 && blocks < 64; blocks++) {
		struct op_buffer *file = &contents[op_cursor_fixed(&input, 1) % OP_COUNT_OF(files)];
		enum op_block_type type = (enum op_block_type)op_cursor_fixed(&input, 1);
		struct op_cursor piece = take_piece(&input);

		op_buffer_append(type ? &payload : file, piece.at, piece.left);
		if (type)
			op_put_block(file, type, &payload);
	}
	for (size_t i = 0; i < OP_COUNT_OF(files); i++) {
		write_bytes(files[i].path, contents[i].items, contents[i].count);
		op_buffer_deinit(&contents[i]);
	}
}

static void read_segment(int session_fd, const struct op_run *run)
{
	op_auto(op_window_reader_deinit) struct op_window_reader reader = { 0 };
	op_auto(op_window_deinit) struct op_window window = { 0 };
	struct op_error err;
	auto_segment struct op_segment *segment = op_segment_open(session_fd, 1, run, &err);

	if (!segment || op_window_reader_init(&reader, segment, NULL, NULL, &err) < 0)
		return;
	while (op_window_reader_next(&reader, &window, &err) > 0) {
		op_each (entry, &window.entries)
			assert(entry->key.event < segment->run.events.count);
		op_each (link, &window.links)
			assert(link->key.from.context < window.contexts.count &&
			       link->key.to.image < window.images.count);
	}
}

/* Whatever merging accepts, it must write as a segment without damage. */
static void merge_segment(int session_fd, const struct op_run *run)
{
	const struct op_ownership ownership = op_own_files();
	struct op_segment_info source = { .number = 1 };
	struct op_merge_job job = { session_fd,
				    session_fd,
				    &ownership,
				    run,
				    &source,
				    .source_count = 1,
				    .resolution_ns = OP_HOUR,
				    .next_number = 2 };
	struct op_error err;
	auto_segment struct op_segment *segment = op_segment_open(session_fd, 1, run, &err);

	op_segment_info_complete(&source, segment);

	bool is_merged = op_merge_segments(&job, &err) == 0;

	op_each (info, &job.results) {
		auto_segment struct op_segment *result =
			op_segment_open(session_fd, info->number, NULL, &err);

		assert(!is_merged || (result && op_segment_read_stacks(result, &err) == 0 &&
				      !result->damaged_blocks && !result->has_unknown_data));
		op_remove_tree(session_fd, op_segment_name(info->number).text);
	}
	op_vector_deinit(&job.results);
}

static void read_images(int fd)
{
	const struct op_image_id id = op_image_id_make(OP_ID_BUILD_ID, "\1", 1);
	const uint64_t offsets[] = { 0x1000, 0x1200 };
	op_auto(op_jit_code_deinit) struct op_jit_code code = { 0 };
	struct op_error err;

	for (int all = 0; all < 2; all++) {
		auto_symtab struct op_symtab symtab = { 0 };

		if (op_image_store_load_symbols(fd, &id, offsets, all ? OP_ALL_SYMBOLS : 2, &symtab,
						&err) < 0)
			continue;
		op_each (range, &symtab.ranges)
			assert(strlen(op_symtab_name(&symtab, range)) < symtab.names.count);
		op_symtab_find(&symtab, offsets[0]);
	}
	op_jit_store_load(fd, &id, &code, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	struct op_error err;

	write_files(op_cursor_over(data, size));

	auto_close int fd = open("s", O_RDONLY);
	const struct op_run *run =
		op_manifest_load(fd, &manifest, &err) < 0 ? NULL : op_manifest_run(&manifest, 1);

	read_segment(fd, run);
	if (run)
		merge_segment(fd, run);
	read_images(fd);
	return 0;
}
