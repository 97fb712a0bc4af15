/* Any sequence of adds, syncs, merges, drops and crashes reads back the committed sums. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "libop/session/format/segment_files.h"
#include "libop/session/read/segment.h"
#include "libop/session/write/writer.h"
#include "libutil/directory.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

enum { SEEDS = 6, LIVES = 25, STEPS = 14, MOST_WINDOWS = LIVES * STEPS, MARKER = 1000000 };
enum { CHECK_EVERY = 4 };

/* With short windows, each segment has its own stack table. With long ones, segments share them. */
#define SHORT_WINDOW (25 * OP_SECOND)
#define LONG_WINDOW (5 * OP_MINUTE)

static uint64_t window_length;

/* What a writer has done, in memory that outlives it. */
struct history {
	uint32_t begun;
	bool is_committed[MOST_WINDOWS];
	uint64_t droppable_until_ns;
	bool has_shared_stacks;
};

/* Each sample adds a hash of all that is known of it. */
struct sums {
	uint64_t samples;
	uint64_t by_count;
	uint64_t by_weight;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	return op_digest_bytes((uint64_t[]){ hash, value }, 2 * sizeof(uint64_t)).low;
}

static uint64_t mix_place(uint64_t hash, const char *name, uint64_t offset)
{
	return mix(mix(hash, op_digest_bytes(name, strlen(name)).low), offset);
}

static void add_to_sums(struct sums *sums, uint64_t hash, uint64_t count, uint64_t weight)
{
	sums->samples += count;
	sums->by_count += hash * count;
	sums->by_weight += hash * weight;
}

/* A window's content depends only on its number, and one of its samples encodes that number. */
static struct sums make_window(struct op_window *window, uint32_t number)
{
	static const char *const names[] = { "/a", "/b", "/c" };
	struct sums sums = { 0 };

	window->start_ns = window->monotonic_start = (number + 1) * window_length;
	window->end_ns = window->start_ns + window_length;
	for (uint32_t i = 0; i < 3; i++)
		op_window_add_image(window, &(struct op_image){ .path = names[(i + number) % 3] });
	for (uint32_t i = 0; i <= number % 20; i++) {
		uint64_t dice = mix(number, i);
		struct op_context context = { .comm = op_string_pool_add(&window->strings,
									 names[dice % 3]) };
		struct op_node frames[] = { { dice >> 8 & 1, 0, dice >> 9 & 1, 1 },
					    { dice >> 10 & 1, 0, 2, 1 } };
		size_t depth = (dice >> 12) % 3;
		uint32_t hashes[2];
		struct op_entry_key key = {
			.offset = i ? dice >> 16 & 3 : MARKER + number,
			.image = dice >> 20 & 1,
			.caller = op_window_add_stack(window, OP_ROOT_WHOLE, frames, depth, hashes),
			.context = op_table_intern(&window->contexts, &context),
		};
		uint64_t hash = mix_place(mix_place(0, names[dice % 3], 0),
					  window->images.items[key.image].path, key.offset);

		while (depth--)
			hash = mix_place(hash, window->images.items[frames[depth].image].path,
					 frames[depth].offset);
		op_window_add_samples(window, &key, 1 + (dice >> 24 & 7), dice >> 40);
		add_to_sums(&sums, hash, 1 + (dice >> 24 & 7), dice >> 40);
	}
	return sums;
}

static int add_next_window(struct op_session_writer *writer, struct history *history,
			   struct op_error *err)
{
	op_auto(op_window_deinit) struct op_window window = { 0 };
	uint32_t number = history->begun++;

	make_window(&window, number);
	if (op_session_writer_add(writer, &window, err) < 0)
		return -1;
	history->is_committed[number] = true;
	return 0;
}

static int take_random_step(struct op_session_writer *writer, struct history *history,
			    struct op_error *err)
{
	const struct op_manifest *manifest = op_session_writer_manifest(writer);
	const struct op_segment_info *segments = manifest->segments.items;
	size_t closed = op_session_writer_is_writing(writer) ? manifest->segments.count - 1 : 0;
	uint64_t dice = next_random() % 20;

	if (dice == 0)
		return op_session_writer_sync(writer, err);
	if (dice == 1 && closed > 8) {
		history->droppable_until_ns =
			OP_MAX(history->droppable_until_ns, segments[1].end_ns);
		history->droppable_until_ns =
			OP_MAX(history->droppable_until_ns, segments[0].end_ns);
		return op_session_writer_drop(writer, 1 + next_random() % 2, err);
	}
	if (dice > 5 || !closed)
		return add_next_window(writer, history, err);

	size_t first = next_random() % closed;
	size_t count = 1;

	while (first + count < closed && segments[first + count].run == segments[first].run &&
	       next_random() % 4)
		count++;
	return op_session_writer_merge(writer, first, count, dice % 2 ? OP_MINUTE : OP_HOUR, -1,
				       err);
}

static int check_for_spare_tables(const struct op_session_writer *writer, struct op_error *err)
{
	auto_words struct op_words names = { 0 };
	uint32_t number;

	op_list_directory(op_session_writer_fd(writer), ".", &names);
	op_each (name, &names) {
		if (op_stack_table_number(*name, &number) &&
		    !op_manifest_uses_stack_table(op_session_writer_manifest(writer), number))
			return op_fail(err, "no segment uses %s", *name);
	}
	return 0;
}

static int live(struct history *history)
{
	struct op_event event = { .name = "e", .description = "", .frequency = 1, .user = true };
	struct op_run run = { .events = { &event, 1, 1 } };
	struct op_ownership ownership = op_own_files();
	struct op_error err;
	struct op_session_writer *writer =
		op_session_writer_open(AT_FDCWD, "s", &run, &ownership, &err);
	int result = writer ? 0 : -1;

	if (writer && window_length == SHORT_WINDOW)
		op_session_writer_limit_segments(writer, 3 * SHORT_WINDOW, UINT64_MAX);
	for (int step = 0; step < STEPS && result == 0; step++) {
		result = take_random_step(writer, history, &err);
		if (result == 0 && step % CHECK_EVERY == 0)
			result = check_for_spare_tables(writer, &err);
	}
	if (result < 0)
		fprintf(stderr, "%s\n", err.message);
	return result < 0;
}

/* Kills a writer at one of its system calls, unless it ends before. */
static void live_and_crash(struct history *history)
{
	uint64_t stops = next_random() % 1500;
	pid_t child = fork();
	int status;

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		raise(SIGSTOP);
		_exit(live(history));
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		assert_true(WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGTRAP);
		if (stops--)
			ptrace(PTRACE_SYSCALL, child, NULL, NULL);
		else
			kill(child, SIGKILL);
	}
	assert_true(status == 0 || WTERMSIG(status) == SIGKILL);
}

static void read_entries(struct op_segment *segment, struct sums *sums, unsigned *times_seen)
{
	auto_vector struct op_entries entries = { 0 };
	struct op_error err;

	assert_ok(op_segment_read_stacks(segment, &err));
	op_each (part, &segment->parts) {
		assert_ok(op_segment_read_part(segment, part, &entries, &err));
		op_each (entry, &entries) {
			const char *comm =
				segment->strings
					.items[segment->contexts.items[entry->key.context].comm];
			uint64_t hash = mix_place(mix_place(0, comm, 0),
						  segment->images.items[part->image].path,
						  entry->key.offset);

			for (uint32_t id = entry->key.caller; id >= OP_FIRST_NODE;) {
				const struct op_node *node = &segment->nodes.items[id];

				hash = mix_place(hash, segment->images.items[node->image].path,
						 node->offset);
				id = node->caller;
			}
			add_to_sums(sums, hash, entry->count, entry->weight);
			if (entry->key.offset >= MARKER)
				times_seen[entry->key.offset - MARKER]++;
		}
	}
	assert_int_equal(segment->damaged_blocks, 0);
}

/* What a reader has seen once counts as committed from then on. */
static void check_session(struct history *history)
{
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	auto_close int fd = open("s", O_RDONLY);
	unsigned times_seen[MOST_WINDOWS] = { 0 };
	struct sums found = { 0 };
	struct sums expected = { 0 };
	uint64_t last_sequence = 0;
	uint64_t dropped = 0;
	struct op_error err;

	if (op_manifest_read(fd, &manifest, &err) < 0)
		assert_int_equal(history->begun, 0);
	op_each (info, &manifest.segments) {
		auto_segment struct op_segment *segment =
			op_segment_open(fd, info->number, NULL, &err);

		assert_non_null(segment);
		history->has_shared_stacks |= info->stack_table != info->number;
		read_entries(segment, &found, times_seen);
		op_each (window, &segment->windows) {
			assert_true(!last_sequence || window->first_sequence > last_sequence);
			last_sequence = window->last_sequence;
		}
	}
	assert_true(manifest.dropped_until_ns <= history->droppable_until_ns);
	for (uint32_t number = 0; number < history->begun; number++) {
		op_auto(op_window_deinit) struct op_window window = { 0 };
		struct sums own = make_window(&window, number);
		bool is_dropped = window.end_ns <= manifest.dropped_until_ns;

		history->is_committed[number] |= times_seen[number];
		assert_int_equal(times_seen[number], history->is_committed[number] && !is_dropped);
		dropped += is_dropped && history->is_committed[number] ? own.samples : 0;
		expected.samples += times_seen[number] * own.samples;
		expected.by_count += times_seen[number] * own.by_count;
		expected.by_weight += times_seen[number] * own.by_weight;
	}
	assert_memory_equal(&found, &expected, sizeof(found));
	assert_int_equal(manifest.dropped_samples, dropped);
}

TEST(any_sequence_of_changes_and_crashes_reads_back_what_was_committed)
{
	struct history *history = mmap(NULL, sizeof(*history), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (int seed = 0; seed < SEEDS; seed++) {
		*history = (struct history){ 0 };
		window_length = seed % 2 ? LONG_WINDOW : SHORT_WINDOW;
		op_remove_tree(AT_FDCWD, "s");
		for (int life = 0; life < LIVES; life++) {
			live_and_crash(history);
			check_session(history);
		}
		assert_true(history->begun > 2 * LIVES);
		assert_int_equal(history->has_shared_stacks, window_length == LONG_WINDOW);
	}
	munmap(history, sizeof(*history));
}
