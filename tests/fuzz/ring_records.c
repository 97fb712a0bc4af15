/*
 * The kernel's records, and the address spaces made of them. The input is a byte of flags for the
 * layout, and then a piece for each record.
 */
#include "daemon/host/live/live_host.h"
#include "daemon/machine/tasks/task_records.h"
#include "daemon/source/perf/decode.h"
#include "tests/fuzz/fuzz.h"

static void read_all(const void *bytes, size_t size)
{
	if (bytes)
		op_digest_bytes(bytes, size);
}

static void follow(struct op_tasks *tasks, const struct op_record_layout *layout,
		   const struct op_record *record)
{
	const struct op_sample *sample = &record->sample;

	if (record->kind == OP_RECORD_SAMPLE) {
		struct op_task *task = op_tasks_get(tasks, record->pid, record->tid, record->time);
		struct op_place place =
			op_process_find(task->process, sample->address, record->time, NULL);

		assert(!place.mapping || (place.mapping->start <= sample->address &&
					  sample->address < place.mapping->end));
		assert(record->event < layout->event_count);
		read_all(sample->kernel_chain.addresses,
			 sample->kernel_chain.count * sizeof(uint64_t));
		read_all(sample->user_chain.addresses, sample->user_chain.count * sizeof(uint64_t));
		read_all(sample->stack, sample->stack_size);
	} else if (record->kind <= OP_RECORD_EXIT) {
		op_tasks_apply(tasks, record);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor input = op_cursor_over(data, size);
	uint64_t flags = op_cursor_fixed(&input, 1);
	struct op_record_layout layout = {
		.has_cgroup = flags & 1,
		.has_build_ids = flags & 2,
		.has_chain = flags & 4,
		.arch = flags & 8 ? &op_unwind_arch_x86_64 : NULL,
		.event_count = flags & 16 ? 2 : 1,
		.events = { { .period = flags & 32 } },
	};
	static struct op_host host;
	struct op_error err;
	struct op_decoded decoded = { 0 };

	host = op_live_host(".");

	struct op_tasks tasks = { .host = &host, .images = op_image_table_create(&host, &err) };

	op_table_get(&layout.copies, &(uint64_t){ 1 })->event = 1;
	while (input.left) {
		struct op_cursor piece = take_piece(&input);

		/* A copy of its own, so that reading past it is seen. */
		auto_free void *bytes = op_alloc(OP_MAX(piece.left, 1), 1);

		if (piece.left)
			memcpy(bytes, piece.at, piece.left);
		if (op_decode_record(&layout, bytes, piece.left, &decoded))
			follow(&tasks, &layout, &decoded.record);
		if (flags & 64)
			op_tasks_sweep(&tasks, decoded.record.time);
	}
	op_tasks_deinit(&tasks);
	op_image_table_destroy(tasks.images);
	op_table_deinit(&layout.copies);
	return 0;
}
