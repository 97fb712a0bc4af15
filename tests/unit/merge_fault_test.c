/* A segment that cannot be read just now is not damaged, and is merged once it can be. */
#include <sys/resource.h>

#include "daemon/store/upkeep.h"
#include "libutil/directory.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

#define SESSION "data/samples/current/"
#define FIRST_SEGMENT SESSION "00000001/"

/* One closed segment for each hour, and then an open one. */
enum { CLOSED_SEGMENTS = 2, SAMPLES = 7 };

struct store {
	struct op_session_dir *dir;
	struct op_session_writer *writer;
	struct op_notices notices;
	struct op_upkeep upkeep;
	uint64_t now;
};

static void add_window(struct op_session_writer *writer, uint64_t start_ns)
{
	op_auto(op_window_deinit) struct op_window window = { .start_ns = start_ns,
							      .end_ns = start_ns + OP_SECOND };
	struct op_context context = { .comm = op_string_pool_add(&window.strings, "a") };
	struct op_node frame = { .offset = 8 };
	uint32_t hash;
	struct op_error err;

	op_window_add_image(&window, &(struct op_image){ .path = "/a" });

	struct op_entry_key key = {
		.caller = op_window_add_stack(&window, OP_ROOT_WHOLE, &frame, 1, &hash),
		.context = op_table_intern(&window.contexts, &context),
	};

	op_window_add_samples(&window, &key, SAMPLES, SAMPLES);
	assert_ok(op_session_writer_add(writer, &window, &err));
}

static void store_init(struct store *store)
{
	struct op_event event = { .name = "e", .description = "", .frequency = 1, .user = true };
	struct op_run run = { .events = { &event, 1, 1 } };
	struct op_error err;

	*store = (struct store){ .dir = op_session_dir_open("data", NULL, &err),
				 .now = 10 * OP_DAY };
	assert_non_null(store->dir);
	store->writer = op_session_writer_open(store->dir->samples_fd, OP_CURRENT_SESSION, &run,
					       &store->dir->ownership, &err);
	assert_non_null(store->writer);
	store->notices = (struct op_notices)OP_NOTICES_INIT;
	store->upkeep = (struct op_upkeep){ .bounds.merges = true,
					    .dir = store->dir,
					    .notices = &store->notices };
	op_upkeep_begin(&store->upkeep, store->writer);
	for (uint64_t hour = 1; hour <= CLOSED_SEGMENTS + 1; hour++)
		add_window(store->writer, hour * OP_HOUR);
}

static void store_deinit(struct store *store)
{
	op_upkeep_deinit(&store->upkeep);
	op_notices_deinit(&store->notices);
	op_session_writer_destroy(store->writer);
	op_session_dir_close(store->dir);
}

static void pass_hours(struct store *store, int hours)
{
	for (int hour = 0; hour < hours; hour++) {
		store->now += OP_HOUR;
		op_upkeep_run(&store->upkeep, store->writer,
			      (struct op_upkeep_time){ store->now, store->now });
	}
}

static bool is_merged(const struct store *store, size_t index)
{
	const struct op_segment_info *info =
		&op_session_writer_manifest(store->writer)->segments.items[index];

	assert_int_equal(info->samples, SAMPLES);
	return info->resolution_ns == OP_HOUR;
}

TEST(merging_goes_on_after_descriptors_have_run_out)
{
	struct rlimit usual;

	getrlimit(RLIMIT_NOFILE, &usual);
	for (rlim_t spare = 0; spare < 5; spare++) {
		op_remove_tree(AT_FDCWD, "data");

		op_auto(store_deinit) struct store store;

		store_init(&store);

		int first_free = dup(STDERR_FILENO);

		close(first_free);
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ (rlim_t)first_free + spare, usual.rlim_max });
		pass_hours(&store, 1);
		setrlimit(RLIMIT_NOFILE, &usual);
		pass_hours(&store, CLOSED_SEGMENTS);
		assert_true(is_merged(&store, 0) && is_merged(&store, 1));
	}
}

TEST(an_io_error_holds_up_only_its_own_segment_and_only_while_it_lasts)
{
	static const char *const files[] = { FIRST_SEGMENT "index", SESSION "nodes.00000001",
					     FIRST_SEGMENT "0.samples" };

	for (size_t i = 0; i < OP_COUNT_OF(files); i++) {
		op_remove_tree(AT_FDCWD, "data");

		op_auto(store_deinit) struct store store;

		/* Nothing is mapped at the lowest addresses, so reading there gives EIO. */
		store_init(&store);
		assert_int_equal(rename(files[i], "intact"), 0);
		write_link(files[i], "/proc/self/mem");
		pass_hours(&store, CLOSED_SEGMENTS);
		assert_true(!is_merged(&store, 0) && is_merged(&store, 1));

		assert_int_equal(rename("intact", files[i]), 0);
		pass_hours(&store, 24);
		assert_true(is_merged(&store, 0));
	}
}

TEST(a_killed_runs_segment_is_not_closed_while_it_cannot_be_read)
{
	const char *index = SESSION "00000003/index";
	struct op_event event = { .name = "e", .description = "", .frequency = 1, .user = true };
	struct op_run run = { .events = { &event, 1, 1 } };
	op_auto(store_deinit) struct store store;
	struct op_error err;

	store_init(&store);
	op_session_writer_destroy(op_take(&store.writer));
	assert_int_equal(rename(index, "intact"), 0);
	write_link(index, "/proc/self/mem");
	assert_null(op_session_writer_open(store.dir->samples_fd, OP_CURRENT_SESSION, &run,
					   &store.dir->ownership, &err));

	assert_int_equal(rename("intact", index), 0);
	store.writer = op_session_writer_open(store.dir->samples_fd, OP_CURRENT_SESSION, &run,
					      &store.dir->ownership, &err);
	assert_int_equal(
		op_session_writer_manifest(store.writer)->segments.items[CLOSED_SEGMENTS].samples,
		SAMPLES);
}
