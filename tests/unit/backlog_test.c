/* A slow host must not stop the source from being read, nor change what its samples become. */
#include <inttypes.h>
#include <poll.h>

#include "daemon/collect/pipeline.h"
#include "libutil/path.h"
#include "libutil/units.h"
#include "tests/unit/memory_host.h"
#include "tests/unit/unit.h"

#define PROGRAM OP_SOURCE_DIR "/tests/stacks/x86_64.elf"
#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define TRAMPOLINE UINT64_C(0xffffffffc0000000)

enum { PID = 10 };

struct rig {
	struct op_source source;
	const struct op_record *next;
	struct memory_host *host;
	struct op_event event;
	struct op_event_list events;
	struct op_notices notices;
	struct op_pipeline *pipeline;
	struct op_words lines; /* "IMAGE ROOT COUNT" for each entry that reached the sink */
};

static uint64_t give_record(struct op_source *source, op_record_handler *handle, void *context)
{
	struct rig *rig = (struct rig *)source;

	if (rig->next)
		handle(context, op_take(&rig->next));
	return rig->host->now;
}

static struct op_batch *new_batch(void *context)
{
	(void)context;
	return op_new(struct op_batch);
}

static void describe_batch(void *context, struct op_batch *batch)
{
	static const char *const roots[OP_FIRST_NODE] = {
		[OP_NO_STACK] = "flat",
		[OP_ROOT_WHOLE] = "whole",
		[OP_ROOT_CALLER_NOT_FOUND] = "cut",
		[OP_ROOT_SKIPPED] = "skipped",
	};
	struct rig *rig = context;

	op_each (entry, &batch->window.entries) {
		const char *image = op_base_name(batch->images.items[entry->key.image]->path);
		uint32_t root = entry->key.caller;

		while (root >= OP_FIRST_NODE)
			root = batch->window.nodes.items[root - OP_FIRST_NODE].key.caller;
		op_vector_push(&rig->lines,
			       op_format("%s %s %" PRIu64 "\n", image, roots[root], entry->count));
	}
	op_batch_destroy(batch);
}

static bool is_never_behind(void *context)
{
	(void)context;
	return false;
}

static void keep_nothing(void *context, struct op_live_image *image,
			 const struct op_image_user *user)
{
	(void)context;
	(void)user;
	image->keep_state = OP_KEEP_DONE;
}

/* The source is a live one, whose rings have no room to spare. The host has no process yet. */
static struct rig *start(size_t longest_chain)
{
	struct rig *rig = op_new(struct rig);
	struct op_error err;

	rig->source = (struct op_source){ .read = give_record, .longest_chain = longest_chain };
	rig->host = memory_host_start();
	rig->host->mapping = mapping_of_code(PROGRAM, 0);
	rig->events = (struct op_event_list){ &rig->event, 1, 1 };
	rig->notices = (struct op_notices)OP_NOTICES_INIT;

	const struct op_pipeline_options options = {
		.source = &rig->source,
		.host = &rig->host->host,
		.images = { keep_nothing, NULL },
		.batches = { new_batch, describe_batch, is_never_behind, rig },
		.notices = &rig->notices,
		.target = OP_TARGET_SYSTEM,
		.kernel = { op_live_image_named(OP_IMAGE_KERNEL, OP_KERNEL_IMAGE), KERNEL_TEXT,
			    OP_MIB },
		.events = &rig->events,
		.window_ns = OP_HOUR,
	};

	rig->pipeline = op_pipeline_create(&options, &err);
	op_pipeline_start(rig->pipeline, NULL, rig->host->now);
	rig->host->pid = PID;
	return rig;
}

static void expect(struct rig *rig, const char *expected)
{
	op_pipeline_stop(rig->pipeline);
	op_pipeline_destroy(rig->pipeline);

	auto_free char *found = op_words_join(&rig->lines, "");

	assert_string_equal(found, expected);
	op_words_deinit(&rig->lines);
	op_notices_deinit(&rig->notices);
	free(rig);
}

static void step_as(struct rig *rig, int32_t pid, struct op_record record)
{
	record.time = rig->host->now;
	record.pid = record.tid = pid;
	rig->next = &record;
	op_pipeline_step(rig->pipeline);
}

static void step(struct rig *rig, struct op_record record)
{
	step_as(rig, PID, record);
}

static void step_flat_sample(struct rig *rig, uint64_t address)
{
	enum op_cpu_mode mode = address >= KERNEL_TEXT ? OP_MODE_KERNEL : OP_MODE_USER;

	step(rig, (struct op_record){ .sample = { .address = address, .mode = mode } });
}

/* A sample in _start, whose stack is whole if the unwind table says so. It is freed at once. */
static void step_sample_with_stack(struct rig *rig, size_t stack_size)
{
	auto_close int fd = open(PROGRAM, O_RDONLY | O_CLOEXEC);
	auto_free struct op_user_registers *registers = op_new(struct op_user_registers);
	auto_free void *stack = op_alloc(stack_size, 1);
	const off_t entry_point_offset = 24;

	registers->arch = &op_unwind_arch_x86_64;
	assert_int_equal(op_read_at(fd, &registers->pc, sizeof(uint64_t), entry_point_offset), 0);
	step(rig, (struct op_record){ .sample = { .address = registers->pc,
						  .registers = registers,
						  .stack = stack,
						  .stack_size = stack_size } });
}

static uint64_t counted(const struct rig *rig)
{
	return op_aggregator_totals(op_pipeline_aggregator(rig->pipeline)).samples[0];
}

static void let_go_and_step(struct rig *rig)
{
	struct pollfd woken = { .fd = op_pipeline_fd(rig->pipeline), .events = POLLIN };

	memory_host_let_go();
	assert_int_equal(poll(&woken, 1, -1), 1);
	op_pipeline_step(rig->pipeline);
	assert_false(op_pipeline_has_backlog(rig->pipeline));
}

TEST(records_wait_in_order_while_the_processes_are_read_again)
{
	struct rig *rig = start(0);
	struct op_mapping_record library = rig->host->mapping;
	char path[] = "/library";

	library.path = path;
	memory_host_hold_up();
	step(rig, (struct op_record){ .kind = OP_RECORD_GAP });
	step_flat_sample(rig, library.start);
	step(rig, (struct op_record){ OP_RECORD_MAPPING, .mapping = library });
	step_flat_sample(rig, library.start);
	memset(path, 'x', sizeof(path) - 1);
	assert_int_equal(counted(rig), 0);

	let_go_and_step(rig);
	expect(rig, "x86_64.elf flat 1\nlibrary flat 1\n");
}

TEST(one_reading_of_the_processes_serves_all_gaps_that_ended_before_it)
{
	struct rig *rig = start(0);
	const struct op_record gap = { .kind = OP_RECORD_GAP, .gap_ended_at = rig->host->now++ };

	memory_host_hold_up();
	step(rig, gap);
	let_go_and_step(rig);

	/* A sample has to wait only if the host is asked again. */
	memory_host_hold_up();
	for (int cpu = 1; cpu < 512; cpu++)
		step(rig, gap);
	step_flat_sample(rig, rig->host->mapping.start);
	assert_int_equal(counted(rig), 1);

	step(rig, (struct op_record){ .kind = OP_RECORD_GAP, .gap_ended_at = ++rig->host->now });
	step_flat_sample(rig, rig->host->mapping.start);
	assert_int_equal(counted(rig), 1);
	let_go_and_step(rig);
	expect(rig, "x86_64.elf flat 2\n");
}

TEST(kallsyms_is_read_only_for_a_sample_that_needs_it_and_only_once)
{
	struct rig *rig = start(0);
	unsigned answers = rig->host->slow_answers;

	rig->host->pid = 0;
	rig->host->trampoline = TRAMPOLINE;
	memory_host_hold_up();
	step(rig, (struct op_record){ .kind = OP_RECORD_UNLISTED_FUNCTIONS });
	step_flat_sample(rig, KERNEL_TEXT);
	step_flat_sample(rig, TRAMPOLINE);
	step_flat_sample(rig, TRAMPOLINE + OP_MIB);
	assert_int_equal(counted(rig), 1);

	let_go_and_step(rig);
	assert_int_equal(rig->host->slow_answers, answers + 1);
	expect(rig, "vmlinux flat 1\nbpf_trampoline_1 flat 1\n[other kernel code] flat 1\n");
}

TEST(the_boot_code_under_the_idle_task_does_not_have_kallsyms_read)
{
	const uint64_t text = KERNEL_TEXT;
	const uint64_t freed = KERNEL_TEXT + 2 * OP_MIB;
	const uint64_t idle[] = { text, text, text, freed, freed, freed, text };
	const uint64_t traced[] = { text, TRAMPOLINE, text, text, freed, freed, freed, text };
	struct rig *rig = start(127);
	struct op_record sample = { .sample = { .address = text, .mode = OP_MODE_KERNEL } };

	rig->host->pid = 0;
	memory_host_hold_up();
	step(rig, (struct op_record){ .kind = OP_RECORD_UNLISTED_FUNCTIONS });
	sample.sample.kernel_chain = (struct op_chain){ idle, OP_COUNT_OF(idle) };
	step_as(rig, 0, sample);
	assert_int_equal(counted(rig), 1);
	sample.sample.kernel_chain = (struct op_chain){ traced, OP_COUNT_OF(traced) };
	step_as(rig, 0, sample);
	assert_int_equal(counted(rig), 1);

	let_go_and_step(rig);
	expect(rig, "vmlinux whole 1\nvmlinux whole 1\n");
}

TEST(samples_wait_for_their_unwind_table)
{
	struct rig *rig = start(127);

	memory_host_hold_up();
	step_sample_with_stack(rig, 64);
	step_sample_with_stack(rig, 64);
	assert_int_equal(counted(rig), 0);

	let_go_and_step(rig);
	expect(rig, "x86_64.elf whole 2\n");
}

TEST(samples_go_without_their_stacks_when_a_table_takes_too_long)
{
	struct rig *rig = start(127);

	memory_host_hold_up();
	step_sample_with_stack(rig, 64);
	assert_in_range(op_pipeline_deadline(rig->pipeline) - rig->host->now, OP_SECOND,
			2 * OP_SECOND);
	rig->host->now = op_pipeline_deadline(rig->pipeline);
	step_sample_with_stack(rig, 64);
	assert_int_equal(counted(rig), 2);

	let_go_and_step(rig);
	step_sample_with_stack(rig, 64);
	expect(rig, "x86_64.elf skipped 2\nx86_64.elf whole 1\n");
}

TEST(the_backlog_is_bounded_and_loses_no_sample)
{
	struct rig *rig = start(127);

	memory_host_hold_up();
	for (int i = 0; i < 256; i++)
		step_sample_with_stack(rig, 64 * OP_KIB);
	assert_int_equal(counted(rig), 256);

	let_go_and_step(rig);
	expect(rig, "x86_64.elf skipped 256\n");
}
