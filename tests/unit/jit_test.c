#include "libop/agent/jitdump_format.h"
#include "libop/image/jit/jit_code.h"
#include "libop/session/read/jit_moments.h"
#include "libop/store/jit_store.h"
#include "libutil/directory.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

#define auto_jit_code op_auto(op_jit_code_deinit)

static void put_record(struct op_buffer *dump, uint32_t type, uint64_t time, const void *body,
		       size_t size, const char *name)
{
	struct op_jitdump_record record = { type,
					    (uint32_t)(sizeof(record) + size + strlen(name) + 1),
					    time };

	op_buffer_append(dump, &record, sizeof(record));
	op_buffer_append(dump, body, size);
	op_buffer_put_string(dump, name);
}

static struct op_buffer make_dump(uint64_t flags)
{
	struct op_jitdump_header header = { OP_JITDUMP_MAGIC, 1, sizeof(header), .flags = flags };
	struct op_jitdump_load load = { .address = 0x1000, .size = 0x100 };
	struct op_jitdump_move move = { .from = 0x1000, .to = 0x2000, .size = 0x100 };
	struct op_buffer dump = { 0 };

	op_buffer_append(&dump, &header, sizeof(header));
	put_record(&dump, OP_JITDUMP_LOAD, 100, &load, sizeof(load), "first");
	put_record(&dump, OP_JITDUMP_MOVE, 200, &move, sizeof(move), "");
	put_record(&dump, OP_JITDUMP_LOAD, 300, &load, sizeof(load), "second");
	return dump;
}

static void parse(struct op_jit_code *code, const struct op_buffer *dump, size_t size)
{
	struct op_cursor file = op_cursor_over(dump->items, size);

	op_jitdump_parse(code, &file);
	op_jit_code_finish(code);
}

static const char *name_at(const struct op_jit_code *code, uint64_t address, uint64_t from,
			   uint64_t until)
{
	const struct op_jit_load *load = op_jit_code_find(code, address, from, until);

	return load ? load->name : "-";
}

TEST(jit_code_is_found_by_time_and_unnamed_when_in_doubt)
{
	auto_buffer struct op_buffer dump = make_dump(0);
	auto_jit_code struct op_jit_code code = { 0 };

	parse(&code, &dump, dump.count);
	assert_string_equal(name_at(&code, 0x1010, 10, 20), "-");
	assert_string_equal(name_at(&code, 0x1010, 50, 250), "first");
	assert_string_equal(name_at(&code, 0x1010, 210, 220), "-");
	assert_string_equal(name_at(&code, 0x2010, 210, 220), "first");
	assert_string_equal(name_at(&code, 0x1010, 250, 350), "second");
	assert_string_equal(name_at(&code, 0x1010, 150, 350), "-");
	assert_string_equal(name_at(&code, 0x1100, 400, 401), "-");
}

static void store_map_piece(uint64_t offset, uint64_t after, const char *text)
{
	struct op_jit_piece piece = { OP_JIT_PERF_MAP, offset, after, text, strlen(text) };
	struct op_ownership ownership = op_own_files();
	struct op_image_id id = op_image_id_of_bytes("", 0);
	struct op_error err;

	assert_ok(op_jit_store_append(AT_FDCWD, &id, &piece, &ownership, &err));
}

static void assert_stored_name(uint64_t time, const char *name)
{
	auto_jit_code struct op_jit_code code = { 0 };
	auto_close int here = op_open_subdirectory(AT_FDCWD, ".");
	struct op_image_id id = op_image_id_of_bytes("", 0);
	struct op_error err;

	assert_ok(op_jit_store_load(here, &id, &code, &err));
	assert_string_equal(name_at(&code, 0x1000, time, time + 1), name);
}

TEST(a_map_that_was_kept_only_in_part_names_no_later_sample)
{
	const char *line = "1000 10 first\n";

	store_map_piece(0, 0, line);
	store_map_piece(strlen(line), 100, "");
	assert_stored_name(50, "first");
	assert_stored_name(150, "-");
	store_map_piece(strlen(line), 100, "1000 10 second\n");
	assert_stored_name(150, "second");
}

TEST(merging_keeps_apart_the_samples_before_and_after_a_cut)
{
	const char *line = "1000 10 first\n";
	struct op_image_id id = op_image_id_of_bytes("", 0);
	auto_close int here = op_open_subdirectory(AT_FDCWD, ".");
	op_auto(op_jit_moments_deinit) struct op_jit_moments moments = { .images_fd = here };

	store_map_piece(0, 0, line);
	store_map_piece(strlen(line), 2 * OP_SECOND, "");
	op_jit_moments_begin(&moments, 0);
	assert_int_not_equal(op_jit_moments_find(&moments, &id, OP_SECOND),
			     op_jit_moments_find(&moments, &id, 3 * OP_SECOND));
}

TEST(a_dump_timed_in_cycles_names_only_addresses_used_once)
{
	auto_buffer struct op_buffer dump = make_dump(OP_JITDUMP_CYCLE_TIMES);
	auto_jit_code struct op_jit_code code = { 0 };

	parse(&code, &dump, dump.count);
	assert_string_equal(name_at(&code, 0x1010, 400, 401), "-");
	assert_string_equal(name_at(&code, 0x2010, 1, 2), "first");
}

TEST(a_dump_may_be_cut_or_damaged_anywhere)
{
	auto_buffer struct op_buffer dump = make_dump(0);

	for (size_t at = 0; at < dump.count; at++) {
		auto_jit_code struct op_jit_code cut = { 0 };
		auto_jit_code struct op_jit_code damaged = { 0 };

		parse(&cut, &dump, at);
		assert_false(cut.is_damaged);
		assert_string_not_equal(name_at(&cut, 0x1010, 400, 401), "second");
		dump.items[at] ^= 0xff;
		parse(&damaged, &dump, dump.count);
		dump.items[at] ^= 0xff;
		assert_in_range(damaged.loads.count, 0, 4);
	}
}
