/* The rings, with memory of our own in the kernel's place. */
#include "daemon/source/perf/ring_set.h"
#include "tests/unit/unit.h"

enum { RING_SIZE = 4096 };

struct fake_ring {
	struct perf_event_mmap_page control;
	uint64_t data[RING_SIZE / 8];
};

struct bench {
	struct fake_ring rings[3]; /* samples of two CPUs, and task records */
	struct op_feed feeds[3];
	struct op_ring_merge merger;
	struct op_record seen[256];
	char last_comm[16];
	size_t seen_count;
	size_t samples_during_next_record; /* which arrive in the first ring as it is handled */
};

static struct bench *make_bench(void)
{
	struct bench *bench = op_new(struct bench);

	for (int i = 0; i < 3; i++) {
		struct fake_ring *fake = &bench->rings[i];

		bench->feeds[i].ring = (struct op_ring){ &fake->control, (uint8_t *)fake->data,
							 RING_SIZE, .largest_record = 1024 };
		bench->feeds[i].role = i == 2 ? OP_TASK_RING : OP_SAMPLE_RING;
		bench->feeds[i].cpu = i;
	}
	return bench;
}

static void put(struct fake_ring *ring, uint32_t type, const uint64_t *words, size_t count)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER,
					    (uint16_t)(8 + 8 * count) };

	memcpy(&ring->data[ring->control.data_head % RING_SIZE / 8], &header, sizeof(header));
	for (size_t i = 0; i < count; i++)
		ring->data[(ring->control.data_head / 8 + 1 + i) % (RING_SIZE / 8)] = words[i];
	ring->control.data_head += header.size;
}

static void put_sample(struct fake_ring *ring, uint64_t time)
{
	put(ring, PERF_RECORD_SAMPLE, (const uint64_t[]){ 1, 0x1000 + time, 0, time }, 4);
}

static void put_comm(struct fake_ring *ring, uint64_t time)
{
	uint64_t words[] = { 0, 0, 0, time, 1 };

	memcpy(&words[1], "renamed", 8);
	put(ring, PERF_RECORD_COMM, words, OP_COUNT_OF(words));
}

static void remember(void *context, const struct op_record *record)
{
	struct bench *bench = context;

	bench->seen[bench->seen_count++] = *record;
	for (; bench->samples_during_next_record; bench->samples_during_next_record--)
		put_sample(&bench->rings[0], 1000);
	if (record->kind == OP_RECORD_RENAME)
		snprintf(bench->last_comm, sizeof(bench->last_comm), "%s", record->comm);
}

static size_t drain(struct bench *bench, uint64_t limit)
{
	static const struct op_record_layout layout = { .event_count = 1,
							.events = { { .period = 50 } } };
	struct op_feeds feeds = { bench->feeds, 3, 3 };

	bench->seen_count = 0;
	op_ring_merge_read(&bench->merger, &feeds, &layout, limit, remember, bench);
	op_ring_merge_deinit(&bench->merger);
	return bench->seen_count;
}

TEST(records_that_wrap_come_out_whole)
{
	auto_free struct bench *bench = make_bench();

	for (uint64_t time = 1; time < 2000; time++) {
		put_sample(&bench->rings[0], time);
		put_comm(&bench->rings[2], time);
		assert_int_equal(drain(bench, time), 2);
		assert_string_equal(bench->last_comm, "renamed");
		assert_int_equal(bench->seen[1].sample.address, 0x1000 + time);
		assert_int_equal(bench->seen[1].sample.period, 50);
		assert_int_equal(bench->rings[0].control.data_tail,
				 bench->rings[0].control.data_head);
	}
}

TEST(rings_merge_in_time_order_up_to_the_limit)
{
	auto_free struct bench *bench = make_bench();

	for (uint64_t time = 1; time <= 90; time++) {
		size_t ring = next_random() % 3;

		(ring == 2 ? put_comm : put_sample)(&bench->rings[ring], time);
	}
	assert_int_equal(drain(bench, 60), 60);
	for (size_t i = 0; i < 60; i++)
		assert_int_equal(bench->seen[i].time, i + 1);
	assert_int_equal(drain(bench, UINT64_MAX), 30);
	assert_int_equal(bench->seen[0].time, 61);
}

TEST(unknown_and_short_records_are_skipped)
{
	auto_free struct bench *bench = make_bench();

	put(&bench->rings[0], 999, (const uint64_t[]){ 0, 0, 1, 0 }, 4);
	put(&bench->rings[0], PERF_RECORD_SAMPLE, (const uint64_t[]){ 1 }, 1);
	put(&bench->rings[0], PERF_RECORD_MMAP2, NULL, 0);
	put_sample(&bench->rings[0], 5);
	assert_int_equal(drain(bench, 10), 1);
	assert_int_equal(bench->seen[0].time, 5);
}

TEST(a_record_of_no_size_is_a_gap_and_not_an_endless_loop)
{
	auto_free struct bench *bench = make_bench();

	bench->rings[2].control.data_head = 64;
	assert_int_equal(drain(bench, 10), 1);
	assert_int_equal(bench->seen[0].kind, OP_RECORD_GAP);
	assert_int_equal(bench->rings[2].control.data_tail, 64);
}

TEST(a_full_task_ring_is_a_gap_before_the_samples_that_follow)
{
	auto_free struct bench *bench = make_bench();

	for (uint64_t time = 1; time <= 85; time++)
		put_comm(&bench->rings[2], time);
	put_sample(&bench->rings[0], 100);
	assert_int_equal(drain(bench, 200), 87);
	assert_int_equal(bench->seen[85].kind, OP_RECORD_GAP);
	assert_int_equal(bench->seen[86].kind, OP_RECORD_SAMPLE);
	assert_int_equal(drain(bench, 300), 0);
}

TEST(a_sample_ring_that_fills_up_during_a_pass_is_seen_to_have_been_full)
{
	auto_free struct bench *bench = make_bench();

	/* The 80 samples leave no room for the largest record, but the last 40 alone would. */
	for (uint64_t time = 1; time <= 40; time++)
		put_sample(&bench->rings[0], time);
	bench->samples_during_next_record = 40;
	assert_int_equal(drain(bench, 100), 40);
	assert_int_equal(drain(bench, 1000), 40);
	assert_true(bench->merger.saw_full_ring);
}

TEST(a_ring_that_fills_up_during_a_pass_asks_for_less_work_at_once)
{
	auto_free struct bench *bench = make_bench();

	for (uint64_t time = 1; time <= 3; time++)
		put_sample(&bench->rings[0], time);
	bench->samples_during_next_record = 60;
	assert_int_equal(drain(bench, 100), 3);
	assert_false(bench->seen[0].sample.is_under_overload);
	assert_true(bench->seen[1].sample.is_under_overload);
	assert_int_equal(drain(bench, 1000), 60);
	assert_false(bench->seen[59].sample.is_under_overload);
}

TEST(the_kernel_gets_no_space_back_that_is_on_loan)
{
	auto_free struct bench *bench = make_bench();
	struct fake_ring *fake = &bench->rings[0];
	struct op_ring *ring = &bench->feeds[0].ring;
	uint64_t scratch[8];
	uint32_t loans[2];
	uint64_t time;
	size_t size;

	for (size_t i = 0; i < 3; i++) {
		put_sample(fake, i);
		op_ring_refresh(ring);
		assert_true(op_ring_peek(ring, &time));
		op_ring_take(ring, scratch, &size);
		if (i < OP_COUNT_OF(loans))
			loans[i] = op_ring_lend(ring);
		op_ring_release(ring);
	}
	assert_int_equal(fake->control.data_tail, 0);
	op_ring_give_back(ring, loans[0]);
	assert_int_equal(fake->control.data_tail, size);
	op_ring_give_back(ring, loans[1]);
	assert_int_equal(fake->control.data_tail, 3 * size);
}

TEST(the_rings_of_all_cpus_together_have_a_limit)
{
	struct op_event event = { .frequency = OP_DEFAULT_FREQUENCY };
	const struct op_plan plan = { .events = { &event, 1, 1 },
				      .longest_chain = 127,
				      .stack_size = 32 * OP_KIB };

	assert_int_equal(op_ring_set_for(&plan, 2).sizes[OP_SAMPLE_RING], 4 * OP_MIB);
	for (size_t cpus = 1; cpus <= 1024; cpus++) {
		const struct op_ring_set set = op_ring_set_for(&plan, cpus);

		assert_true(op_ring_set_memory(&set, cpus) <= 256 * OP_MIB);
		assert_true(set.sizes[OP_SAMPLE_RING] >=
			    2 * op_ring_set_largest_record(&set, OP_SAMPLE_RING));
	}
}

TEST(a_branch_on_a_wrong_path_is_left_out_and_breaks_the_sequence)
{
	enum { MISPREDICTED = 1, ON_WRONG_PATH = 1 << 24 };
	const uint64_t words[] = { 3,	 0x10,		0x20, MISPREDICTED, 0x30,
				   0x40, ON_WRONG_PATH, 0x50, 0x60,	    0 };
	struct op_cursor body = op_cursor_over(words, sizeof(words));
	auto_free struct op_decoded *decoded = op_new(struct op_decoded);
	const struct op_branch_stack *stack = &decoded->record.sample.branches;

	op_decode_branches(&body, PERF_SAMPLE_BRANCH_ANY, decoded);
	assert_int_equal(stack->count, 2);
	assert_true(stack->items[0].was_mispredicted);
	assert_int_equal(stack->items[1].from, 0x50);
	assert_false(stack->items[1].was_mispredicted);
	assert_false(stack->is_unbroken);
}
