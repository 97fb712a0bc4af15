#include "tests/tools/many_cpus/capture.h"

#include "daemon/common/child.h"

enum { FREQUENCY = 2000 };

struct sample_count {
	uint64_t key; /* the pid */
	size_t count;
};

static void keep_record(const struct op_record_layout *layout, const uint8_t *bytes, size_t size,
			struct raw_records *records)
{
	struct op_decoded decoded;
	const struct op_record *record = &decoded.record;
	struct raw_record raw = { .hole_start = size };

	if (!op_decode_record(layout, bytes, size, &decoded))
		return;
	raw.pid = record->pid;
	raw.is_sample = record->kind == OP_RECORD_SAMPLE;
	if (!raw.is_sample && record->kind != OP_RECORD_EXEC && record->kind != OP_RECORD_MAPPING)
		return;
	if (raw.is_sample && record->sample.stack_size) {
		const uint8_t *stack = record->sample.stack;
		uint64_t room;

		memcpy(&room, stack - sizeof(room), sizeof(room));
		raw.hole_start = (size_t)(stack - bytes) + record->sample.stack_size;
		raw.hole_size = (size_t)room - record->sample.stack_size;
	}
	op_buffer_append(&raw.bytes, bytes, raw.hole_start);
	op_buffer_append(&raw.bytes, bytes + raw.hole_start + raw.hole_size,
			 size - raw.hole_start - raw.hole_size);
	op_vector_push(records, raw);
}

/* The rings are read in time order, so that an exec comes before its mappings. */
static void read_rings(struct op_sampler *sampler, struct raw_records *records)
{
	static uint64_t scratch[OP_MAX_RECORD_SIZE / sizeof(uint64_t)];

	for (;;) {
		struct op_ring *first = NULL;
		uint64_t first_time = UINT64_MAX;
		uint64_t time;
		size_t size;

		op_each (feed, &sampler->rings.feeds) {
			op_ring_refresh(&feed->ring);
			if (op_ring_peek(&feed->ring, &time) && time < first_time) {
				first = &feed->ring;
				first_time = time;
			}
		}
		if (!first)
			return;

		const void *bytes = op_ring_take(first, scratch, &size);

		keep_record(&sampler->layout, bytes, size, records);
		op_ring_release(first);
	}
}

static int32_t busiest_process(const struct raw_records *records)
{
	OP_TABLE(struct sample_count) counts = { 0 };
	struct sample_count most = { 0 };

	op_each (record, records) {
		struct sample_count *count =
			op_table_get(&counts, &(uint64_t){ (uint32_t)record->pid });

		count->count += record->is_sample;
		if (count->count > most.count)
			most = *count;
	}
	op_table_deinit(&counts);
	return (int32_t)most.key;
}

static void choose_records(struct capture *capture, struct raw_records *records)
{
	int32_t pid = busiest_process(records);

	op_each (record, records) {
		if (record->pid != pid)
			op_buffer_deinit(&record->bytes);
		else if (record->is_sample)
			op_vector_push(&capture->samples, *record);
		else
			op_vector_push(&capture->beginning, *record);
	}
}

int capture_command(struct capture *capture, const struct op_words *command,
		    struct op_notices *notices, struct op_error *err)
{
	char *clock = "cpu-clock";
	const struct op_settings settings = { .events = { &clock, 1, 1 },
					      .frequency = FREQUENCY,
					      .stacks = true };
	const struct timespec pause = op_ns_timespec(5 * OP_MILLISECOND);
	auto_vector struct raw_records records = { 0 };
	struct op_child child = { 0 };

	setenv("OPSCOPE_DISABLE", "whole-cpus", true);
	if (op_child_fork(&child, command, err) < 0 ||
	    op_plan_init(&capture->plan, &settings,
			 (struct op_target){ OP_TARGET_COMMAND, .pid = child.pid }, notices,
			 err) < 0 ||
	    op_sampler_init(&capture->sampler, &capture->plan, OP_SAMPLE_AT_EXEC, notices, err) <
		    0 ||
	    op_child_release(&child, command->items[0], err) < 0)
		return -1;
	while (!op_child_reap(&child, false)) {
		nanosleep(&pause, NULL);
		read_rings(&capture->sampler, &records);
	}
	choose_records(capture, &records);
	return capture->samples.count ? 0 : op_fail(err, "the command had no samples");
}

static void deinit_records(struct raw_records *records)
{
	op_each (record, records)
		op_buffer_deinit(&record->bytes);
	op_vector_deinit(records);
}

void capture_deinit(struct capture *capture)
{
	deinit_records(&capture->beginning);
	deinit_records(&capture->samples);
	op_sampler_deinit(&capture->sampler);
	op_plan_deinit(&capture->plan);
}
