/* The session format: what is written is read back, whatever happens to the files. */
#include "libop/session/format/entries.h"
#include "libop/session/read/segment.h"
#include "libop/session/write/writer.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

#define INDEX "s/00000001/index"
#define NODES "s/nodes.00000001"
#define LEAVES "s/leaves.00000001"

enum { WINDOWS = 4, SAMPLES_EACH = 300 };

static struct op_session_writer *open_writer(void)
{
	struct op_event event = { .name = "e", .description = "", .frequency = 1, .user = true };
	struct op_run run = { .events = { &event, 1, 1 } };
	struct op_ownership ownership = op_own_files();
	struct op_error err;
	struct op_session_writer *writer =
		op_session_writer_open(AT_FDCWD, "s", &run, &ownership, &err);

	assert_non_null(writer);
	return writer;
}

static uint32_t add_context(struct op_window *window, const char *application)
{
	struct op_context context = { .application =
					      op_string_pool_add(&window->strings, application) };

	return op_table_intern(&window->contexts, &context);
}

static int add_random_window(struct op_session_writer *writer, uint64_t start_ns)
{
	op_auto(op_window_deinit) struct op_window window = { .start_ns = start_ns,
							      .end_ns = start_ns + 1 };
	auto_free char *name = op_format("/bin/%u", (unsigned)start_ns);
	struct op_error err;

	op_window_add_image(&window, &(struct op_image){ .path = "/lib/c" });
	op_window_add_image(&window, &(struct op_image){ .path = name });
	for (int i = 0; i < SAMPLES_EACH; i++) {
		struct op_entry_key key = {
			next_random() % 1000, (uint32_t)i % 2, 0, add_context(&window, name), 0, 0
		};

		op_window_add_samples(&window, &key, 1, next_random() % 100000);
	}
	return op_session_writer_add(writer, &window, &err);
}

static void write_session(void)
{
	struct op_session_writer *writer = open_writer();

	for (uint64_t i = 1; i <= WINDOWS; i++)
		assert_int_equal(add_random_window(writer, i), 0);
	op_session_writer_destroy(writer);
}

static struct op_segment *open_segment(uint32_t number, struct op_error *err)
{
	auto_close int fd = open("s", O_RDONLY);

	return op_segment_open(fd, number, NULL, err);
}

static uint64_t readable_samples(struct op_segment *segment)
{
	auto_vector struct op_entries entries = { 0 };
	struct op_error err;
	uint64_t total = 0;

	op_each (part, &segment->parts) {
		if (op_segment_read_part(segment, part, &entries, &err) < 0)
			continue;
		op_each (entry, &entries) {
			assert_non_null(
				segment->strings
					.items[segment->contexts.items[entry->key.context].comm]);
			assert_non_null(segment->images.items[entry->key.image].path);
			total += entry->count;
		}
	}
	return total;
}

TEST(stacks_and_64_bit_weights_are_read_back_across_windows)
{
	struct op_session_writer *writer = open_writer();
	auto_vector struct op_entries entries = { 0 };
	struct op_error err;

	for (uint32_t i = 0; i < 2; i++) {
		op_auto(op_window_deinit) struct op_window window = { 0 };

		/* The two windows number their images differently. */
		op_window_add_image(&window, &(struct op_image){ .path = i ? "leaf" : "root" });
		op_window_add_image(&window, &(struct op_image){ .path = i ? "root" : "leaf" });

		struct op_node frames[] = { { 7, 0, i, 1 }, { 8, 0, !i, 0 } };
		uint32_t inner =
			op_window_add_stack(&window, OP_ROOT_WHOLE, frames, 2, (uint32_t[2]){ 0 });
		struct op_entry_key key = {
			UINT64_MAX, !i, inner, add_context(&window, "a"), 0, 0
		};

		op_window_add_samples(&window, &key, 1ULL << 40, (1ULL << 62) + 1);
		assert_ok(op_session_writer_add(writer, &window, &err));
	}
	op_session_writer_destroy(writer);

	auto_segment struct op_segment *segment = open_segment(1, &err);

	assert_ok(op_segment_read_stacks(segment, &err));
	assert_int_equal(segment->nodes.count, OP_FIRST_NODE + 2);
	assert_int_equal(segment->parts.count, 2);
	op_each (part, &segment->parts) {
		assert_ok(op_segment_read_part(segment, part, &entries, &err));

		const struct op_node *inner = &segment->nodes.items[entries.items[0].key.caller];
		const struct op_node *outer = &segment->nodes.items[inner->caller];

		assert_int_equal(entries.items[0].key.offset, UINT64_MAX);
		assert_int_equal(entries.items[0].count, 1ULL << 40);
		assert_int_equal(entries.items[0].weight, (1ULL << 62) + 1);
		assert_string_equal(segment->images.items[inner->image].path, "leaf");
		assert_string_equal(segment->images.items[outer->image].path, "root");
		assert_true(outer->is_return_address && outer->caller == OP_ROOT_WHOLE);
	}
}

TEST(an_index_cut_anywhere_holds_whole_windows_and_no_damage)
{
	struct op_error err;
	struct stat status;

	write_session();
	assert_return_code(stat(INDEX, &status), errno);
	for (size_t windows = WINDOWS; windows; status.st_size--) {
		assert_return_code(truncate(INDEX, status.st_size), errno);

		auto_segment struct op_segment *segment = open_segment(1, &err);

		assert_in_range(segment->windows.count, windows - 1, windows);
		windows = segment->windows.count;
		assert_int_equal(segment->damaged_blocks, 0);
		assert_int_equal(readable_samples(segment), windows * SAMPLES_EACH);
	}
}

static void flip_byte(const char *path, off_t offset)
{
	auto_close int fd = open(path, O_RDWR);
	uint8_t byte;

	assert_return_code(op_read_at(fd, &byte, 1, (uint64_t)offset), errno);
	byte ^= 0x55;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

TEST(a_damaged_byte_costs_at_most_its_window)
{
	static const char *const paths[] = { INDEX, "s/00000001/0.samples" };
	struct op_error err;
	struct stat status;

	write_session();
	for (size_t i = 0; i < OP_COUNT_OF(paths); i++) {
		assert_return_code(stat(paths[i], &status), errno);
		for (off_t offset = OP_FILE_HEADER_SIZE; offset < status.st_size; offset++) {
			flip_byte(paths[i], offset);

			auto_segment struct op_segment *segment = open_segment(1, &err);

			if (segment)
				assert_in_range(readable_samples(segment),
						(WINDOWS - 1) * SAMPLES_EACH,
						WINDOWS * SAMPLES_EACH);
			else
				assert_contains(err.message, "the list of its events");
			flip_byte(paths[i], offset);
		}
	}
}

TEST(a_damaged_size_does_not_give_a_window_the_samples_of_the_next)
{
	enum { SIZE_FIELD = OP_FILE_HEADER_SIZE + 4 };
	auto_vector struct op_entries entries = { 0 };
	auto_buffer struct op_buffer size = { 0 };
	struct op_error err;
	struct stat status;

	write_session();

	auto_close int fd = open("s/00000001/0.samples", O_WRONLY);

	/* The first block now seems to reach to the end of the file. */
	assert_return_code(fstat(fd, &status), errno);
	op_buffer_put_fixed(
		&size, (uint64_t)status.st_size - OP_FILE_HEADER_SIZE - OP_BLOCK_HEADER_SIZE, 4);
	assert_int_equal(pwrite(fd, size.items, size.count, SIZE_FIELD), size.count);

	auto_segment struct op_segment *segment = open_segment(1, &err);

	assert_int_equal(op_segment_read_part(segment, &segment->parts.items[0], &entries, &err),
			 -1);
	assert_int_equal(err.kind, OP_ERROR_DAMAGED);
}

TEST(an_unknown_block_is_skipped_if_optional_and_refused_if_required)
{
	/* Empty blocks of type 200, with their checksums. */
	static const uint8_t optional[] = {
		0x0c, 0xb1, 200, 0, 0, 0, 0, 0, 0xeb, 0x12, 0x34, 0x49
	};
	static const uint8_t required[] = {
		0x0c, 0xb1, 200, 1, 0, 0, 0, 0, 0x5b, 0x3b, 0x54, 0x74
	};
	struct op_error err;

	write_session();

	auto_close int fd = open(INDEX, O_WRONLY | O_APPEND);

	assert_return_code(op_write_all(fd, optional, sizeof(optional)), errno);

	auto_segment struct op_segment *segment = open_segment(1, &err);

	assert_int_equal(segment->damaged_blocks, 0);
	assert_int_equal(readable_samples(segment), WINDOWS * SAMPLES_EACH);
	assert_return_code(op_write_all(fd, required, sizeof(required)), errno);
	assert_null(open_segment(1, &err));
	assert_contains(err.message, "needs a later opscope");
}

TEST(a_later_format_version_is_refused)
{
	struct op_error err;

	write_session();
	flip_byte(INDEX, 9);
	assert_null(open_segment(1, &err));
	assert_int_equal(err.kind, OP_ERROR_UNSUPPORTED);
}

TEST(window_numbers_go_on_after_a_kill_and_across_segments)
{
	struct op_error err;

	write_session();

	struct op_session_writer *writer = open_writer();

	assert_int_equal(add_random_window(writer, 10), 0);
	assert_int_equal(add_random_window(writer, OP_HOUR), 0);
	assert_ok(op_session_writer_finish(writer, OP_HOUR + 1, &err));
	op_session_writer_destroy(writer);

	auto_segment struct op_segment *third = open_segment(3, &err);

	assert_int_equal(third->run.number, 2);
	assert_int_equal(third->windows.items[0].first_sequence, WINDOWS + 2);
}

TEST(a_window_that_could_not_be_written_is_owned_up_to_in_the_next)
{
	struct op_session_writer *writer = open_writer();
	struct op_error err;

	assert_int_equal(add_random_window(writer, 1), 0);
	assert_return_code(mkdir("s/00000001/2.samples", 0700), errno);
	assert_int_equal(add_random_window(writer, 2), -1);
	assert_int_equal(add_random_window(writer, 3), 0);
	op_session_writer_destroy(writer);

	auto_segment struct op_segment *first = open_segment(1, &err);
	auto_segment struct op_segment *second = open_segment(2, &err);
	const uint64_t *counts = second->windows.items[0].ledger.counts;

	assert_int_equal(readable_samples(first), SAMPLES_EACH);
	assert_int_equal(counts[OP_RECEIVED], 2 * SAMPLES_EACH);
	assert_int_equal(counts[OP_UNWRITTEN], SAMPLES_EACH);
	assert_int_equal(counts[OP_STORED], readable_samples(second));
}

/* The window has one sample with three callers, the innermost of which is at the given offset. */
static int add_stack_window(struct op_session_writer *writer, uint64_t start_ns, uint64_t offset)
{
	op_auto(op_window_deinit) struct op_window window = { .start_ns = start_ns,
							      .end_ns = start_ns + 1 };
	struct op_node frames[] = { { .offset = 1 }, { .offset = 2 }, { .offset = offset } };
	struct op_entry_key key = {
		.image = op_window_add_image(&window, &(struct op_image){ .path = "/a" }),
		.caller =
			op_window_add_stack(&window, OP_ROOT_WHOLE, frames, 3, (uint32_t[3]){ 0 }),
		.context = add_context(&window, "a"),
	};
	struct op_error err;

	op_window_add_samples(&window, &key, 1, 1);
	return op_session_writer_add(writer, &window, &err);
}

/* Returns the offset of the innermost caller in the segment's last window, or 0 if it is lost. */
static uint64_t last_caller(struct op_segment *segment)
{
	auto_vector struct op_entries entries = { 0 };
	struct op_error err;

	assert_ok(op_segment_read_stacks(segment, &err));
	assert_ok(op_segment_read_part(segment, &segment->parts.items[segment->parts.count - 1],
				       &entries, &err));
	return segment->nodes.items[entries.items[0].key.caller].offset;
}

TEST(segments_share_a_stack_table_for_an_hour)
{
	struct op_session_writer *writer = open_writer();
	const struct op_manifest *manifest = op_session_writer_manifest(writer);
	struct op_error err;

	for (uint64_t i = 0; i < 8; i++)
		assert_int_equal(add_stack_window(writer, i * OP_SEGMENT_SPAN, 3), 0);
	op_each (info, &manifest->segments) {
		auto_segment struct op_segment *segment = open_segment(info->number, &err);

		assert_int_equal(info->stack_table, info->number <= 6 ? 1 : 7);
		assert_int_equal(last_caller(segment), 3);
		assert_int_equal(segment->nodes.count, OP_FIRST_NODE + 3);
	}
	assert_ok(op_session_writer_drop(writer, 5, &err));
	assert_return_code(access(NODES, F_OK), errno);
	assert_return_code(access(LEAVES, F_OK), errno);
	assert_ok(op_session_writer_drop(writer, 1, &err));
	assert_true(access(NODES, F_OK) < 0 && access(LEAVES, F_OK) < 0);
	op_session_writer_destroy(writer);
}

TEST(entries_become_leaves_only_if_they_recur)
{
	struct op_session_writer *writer = open_writer();

	for (uint64_t i = 0; i < 5; i++)
		assert_int_equal(add_stack_window(writer, i, 100 + i), 0);
	assert_true(access(LEAVES, F_OK) < 0);
	assert_int_equal(add_stack_window(writer, 5, 100), 0);
	assert_return_code(access(LEAVES, F_OK), errno);
	op_session_writer_destroy(writer);
}

TEST(a_reader_is_unharmed_while_its_stack_table_grows_and_can_tell_when_it_has_gone)
{
	struct op_session_writer *writer = open_writer();
	struct op_error err;

	assert_int_equal(add_stack_window(writer, 0, 3), 0);

	auto_segment struct op_segment *early = open_segment(1, &err);
	auto_segment struct op_segment *late = open_segment(1, &err);

	assert_int_equal(add_stack_window(writer, OP_SEGMENT_SPAN, 4), 0);
	assert_int_equal(add_stack_window(writer, OP_DAY, 5), 0);
	assert_int_equal(last_caller(early), 3);
	assert_int_equal(early->damaged_blocks, 0);

	/* This reader has its sample file open already, but has yet to read the stacks. */
	assert_int_equal(readable_samples(late), 1);
	assert_ok(op_session_writer_merge(writer, 0, 2, OP_HOUR, -1, &err));
	assert_int_equal(last_caller(late), 0);
	assert_int_not_equal(late->damaged_blocks, 0);
	assert_true(op_segment_was_retired(op_session_writer_fd(writer), 1));
	op_session_writer_destroy(writer);
}

TEST(a_failed_write_to_a_shared_stack_table_harms_no_other_segment)
{
	struct op_session_writer *writer = open_writer();
	struct op_error err;

	assert_int_equal(add_stack_window(writer, 0, 3), 0);
	assert_ok(op_session_writer_sync(writer, &err));
	assert_return_code(rename(NODES, "intact"), errno);
	assert_return_code(mkdir(NODES, 0700), errno);
	assert_int_equal(add_stack_window(writer, OP_SEGMENT_SPAN, 4), -1);
	assert_return_code(rmdir(NODES), errno);
	assert_return_code(rename("intact", NODES), errno);
	assert_int_equal(add_stack_window(writer, OP_SEGMENT_SPAN + 1, 4), 0);
	op_session_writer_destroy(writer);

	auto_segment struct op_segment *before = open_segment(1, &err);
	auto_segment struct op_segment *after = open_segment(3, &err);

	assert_int_equal(last_caller(before), 3);
	assert_int_equal(last_caller(after), 4);
	assert_int_equal(after->stacks.table, 3);
	assert_int_equal(after->windows.items[0].ledger.counts[OP_UNWRITTEN], 1);
	assert_int_equal(before->damaged_blocks + after->damaged_blocks, 0);
}

TEST(entries_sort_in_the_order_that_they_compare_in)
{
	auto_vector struct op_entries entries = { 0 };
	auto_vector struct op_entries spare = { 0 };
	uint64_t total = 0;

	for (uint64_t i = 0; i < 5000; i++) {
		uint32_t fields[6];

		for (size_t field = 0; field < OP_COUNT_OF(fields); field++)
			fields[field] = (uint32_t)(next_random() % 2) << next_random() % 4 * 8;
		op_vector_add(&entries)->key =
			(struct op_entry_key){ (uint64_t)fields[0] << i % 2 * 32,
					       fields[1],
					       fields[2],
					       fields[3],
					       fields[4] % 256,
					       fields[5] >> 8 };
		entries.items[i].count = i;
	}
	op_entries_sort(&entries, &spare);
	op_each (entry, &entries) {
		assert_true(entry == entries.items || op_entry_compare(entry - 1, entry) <= 0);
		total += entry->count;
	}
	assert_int_equal(total, 5000 * 4999 / 2);
}
