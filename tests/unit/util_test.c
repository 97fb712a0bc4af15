#include "libutil/cursor.h"
#include "libutil/draft_batch.h"
#include "libutil/escape.h"
#include "libutil/file.h"
#include "libutil/sort.h"
#include "libutil/table.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

TEST(a_table_agrees_with_an_array_through_inserts_and_removals)
{
	struct item {
		uint64_t key;
		uint64_t value;
	};
	OP_TABLE(struct item) table = { 0 };
	uint64_t expected[500] = { 0 };

	for (int step = 0; step < 100000; step++) {
		uint64_t key = next_random() % OP_COUNT_OF(expected);
		struct item *item = op_table_find(&table, &key);

		assert_int_equal(item ? item->value : 0, expected[key]);
		if (item && next_random() % 2) {
			op_table_remove(&table, item);
			expected[key] = 0;
		} else {
			op_table_get(&table, &key)->value++;
			expected[key]++;
		}
	}
	op_table_deinit(&table);
}

TEST(numbers_survive_encoding_and_a_short_buffer_fails)
{
	static const int64_t values[] = { 0, 1, -1, 127, 128, INT64_MAX, INT64_MIN };
	auto_buffer struct op_buffer buffer = { 0 };

	for (size_t i = 0; i < OP_COUNT_OF(values); i++) {
		buffer.count = 0;
		op_buffer_put_signed(&buffer, values[i]);
		op_buffer_put_varint(&buffer, (uint64_t)values[i]);

		struct op_cursor whole = op_buffer_cursor(&buffer);
		struct op_cursor cut = op_cursor_over(buffer.items, buffer.count - 1);

		assert_int_equal(op_cursor_signed(&whole), values[i]);
		assert_int_equal(op_cursor_varint(&whole), values[i]);
		assert_false(whole.failed || whole.left);
		op_cursor_signed(&cut);
		op_cursor_varint(&cut);
		assert_true(cut.failed);
	}
}

TEST(times_and_sizes_are_read_as_people_write_them)
{
	static const char *const bad_times[] = { "",	  "s",	     "-1s",  "1e9",
						 "1.2.3", "5 moons", "0x10", "99999999999d" };
	struct op_error err;
	uint64_t value;

	assert_ok(op_parse_time("500ms", &value, &err));
	assert_int_equal(value, 500 * OP_MILLISECOND);
	assert_ok(op_parse_time("1.5H", &value, &err));
	assert_int_equal(value, 90 * OP_MINUTE);
	assert_ok(op_parse_time("3", &value, &err));
	assert_int_equal(value, 3 * OP_SECOND);
	assert_ok(op_parse_size("64k", &value, &err));
	assert_int_equal(value, 65536);
	for (size_t i = 0; i < OP_COUNT_OF(bad_times); i++)
		assert_fails(op_parse_time(bad_times[i], &value, &err), "is not a time");
	assert_fails(op_parse_number("-1", 0, UINT64_MAX, &value, &err), "not a whole number");
	assert_string_equal(op_show_count(1234567).text, "1,234,567");
}

TEST(escaping_keeps_text_and_disarms_the_rest)
{
	auto_buffer struct op_buffer out = { 0 };

	op_escape_for_terminal(&out, "caf\xc3\xa9 \x1b[1m\n\xc2\x9b\xe2\x80\xa8\xc0\xaf\xe2\x82");
	assert_string_equal(
		op_buffer_text(&out),
		"caf\xc3\xa9 \\x1b[1m\\x0a\\xc2\\x9b\\xe2\\x80\\xa8\\xc0\\xaf\\xe2\\x82");
}

TEST(lists_split_at_commas_that_are_not_escaped)
{
	auto_words struct op_words words = { 0 };

	op_words_add_list(&words, " a ,,b\\,c,");

	auto_free char *joined = op_words_join(&words, "|");

	assert_string_equal(joined, "a|b,c");
}

TEST(only_regular_files_are_opened)
{
	assert_return_code(mkfifo("fifo", 0600), errno);
	assert_int_equal(op_open_regular(AT_FDCWD, "fifo", 0, NULL), -1);
	assert_int_equal(errno, ENODEV);
	assert_int_equal(op_open_regular(AT_FDCWD, "/dev/null", 0, NULL), -1);
}

TEST(a_radix_sort_orders_by_all_bytes_and_is_stable)
{
	static const uint64_t masks[] = { 0, 0xff00, 0xff0000ff, UINT64_MAX };
	struct item {
		size_t position;
		uint64_t key;
	};

	for (size_t round = 0; round < OP_COUNT_OF(masks); round++) {
		auto_vector OP_VECTOR(struct item) items = { 0 };

		for (size_t i = 0; i < 1000; i++) {
			uint64_t key = (uint64_t)next_random() << 40 ^ next_random();

			op_vector_push(&items, ((struct item){ i, key & masks[round] }));
		}
		op_vector_sort_by(&items, key);
		for (const struct item *item = items.items + 1; item < items.items + items.count;
		     item++)
			assert_true(item[-1].key != item->key ? item[-1].key < item->key :
								item[-1].position < item->position);
	}
}

static void add_draft(struct op_draft_batch *batch, int dir_fd, const char *name)
{
	const struct op_ownership ownership = op_own_files();
	op_auto(op_draft_deinit) struct op_draft draft = { 0 };

	assert_int_equal(op_draft_begin(&draft, dir_fd, &ownership), 0);
	assert_int_equal(op_draft_batch_add(batch, &draft, name), 0);
}

TEST(the_files_of_a_batch_appear_at_its_commit_and_a_failure_is_told)
{
	auto_close int here = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct op_draft_batch batch = { 0 };

	add_draft(&batch, here, "blocked");
	add_draft(&batch, here, "free");
	assert_true(op_draft_batch_has(&batch, "free"));
	assert_int_equal(access("free", F_OK), -1);

	assert_int_equal(mkdir("blocked", 0700), 0);
	op_draft_batch_commit(&batch);
	assert_int_equal(batch.failure, EISDIR);
	assert_int_equal(access("free", F_OK), 0);
	assert_int_equal(access("blocked" OP_DRAFT_SUFFIX, F_OK), -1);
	assert_false(op_draft_batch_has(&batch, "free"));
}
