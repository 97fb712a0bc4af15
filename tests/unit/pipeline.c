#include "tests/unit/pipeline.h"

#include <inttypes.h>

#include "daemon/host/live/live_host.h"
#include "daemon/store/keep_kernel.h"
#include "libop/session/read/segment.h"
#include "libutil/units.h"

static struct op_host host;

static uint64_t give_record(struct op_source *source, op_record_handler *handle, void *context)
{
	struct pipeline *pipeline = (struct pipeline *)source;

	if (pipeline->next)
		handle(context, op_take(&pipeline->next));
	return pipeline->time;
}

static struct op_event_time give_event_time(struct op_source *source, size_t event, uint64_t *as_of)
{
	const struct pipeline *pipeline = (struct pipeline *)source;

	(void)event;
	*as_of = pipeline->time;
	return pipeline->event_time;
}

static void ignore_census(struct op_source *source, bool is_last)
{
	(void)source;
	(void)is_last;
}

static struct pipeline *start(bool is_wall_time)
{
	struct pipeline *pipeline = op_new(struct pipeline);
	struct op_run run = { .events = { &pipeline->event, 1, 1 } };
	struct op_error err;

	host = op_live_host(".");
	pipeline->source = (struct op_source){ .read = give_record,
					       .event_time = give_event_time,
					       .begin_census = is_wall_time ? ignore_census : NULL,
					       .slack_ns = OP_NEVER_LOSES };
	pipeline->event =
		(struct op_event){ .name = "e", .description = "", .period = 1, .kernel = true };
	pipeline->events = run.events;
	if (access("proc/kallsyms", F_OK) < 0)
		write_text("proc/kallsyms",
			   "ffffffff81000000 T _stext\nffffffff81001000 T _etext\n");
	pipeline->notices = (struct op_notices)OP_NOTICES_INIT;
	pipeline->dir = op_session_dir_open("data", NULL, &err);
	pipeline->recorder = op_recorder_create(&host, pipeline->dir, OP_CURRENT_SESSION, &run,
						(struct op_bounds){ 0 }, &pipeline->notices, &err);

	const char *vmlinux = NULL;
	const struct op_pipeline_options options = {
		.source = &pipeline->source,
		.host = &host,
		.images = op_recorder_image_sink(pipeline->recorder),
		.batches = op_recorder_batch_sink(pipeline->recorder),
		.notices = &pipeline->notices,
		.kernel = op_keep_kernel(&host, pipeline->dir, &vmlinux, &pipeline->notices),
		.events = &pipeline->events,
		.window_ns = OP_HOUR,
		.separation = OP_SEPARATE_THREAD,
	};

	pipeline->stages = op_pipeline_create(&options, &err);
	pipeline->aggregator = op_pipeline_aggregator(pipeline->stages);
	op_pipeline_start(pipeline->stages, NULL, op_record_clock());
	pipeline->time = op_record_clock();
	return pipeline;
}

struct pipeline *pipeline_start(void)
{
	return start(false);
}

struct pipeline *pipeline_start_wall_time(void)
{
	return start(true);
}

void feed(struct pipeline *pipeline, struct op_record record)
{
	record.time = pipeline->time++;
	pipeline->next = &record;
	op_pipeline_drain(pipeline->stages);
}

void feed_fork(struct pipeline *pipeline, int32_t parent, int32_t pid, int32_t tid)
{
	feed(pipeline, (struct op_record){ OP_RECORD_FORK, .pid = pid, .tid = tid,
					   .parent = { parent, parent } });
}

void feed_exec(struct pipeline *pipeline, int32_t pid, const char *comm)
{
	feed(pipeline, (struct op_record){ OP_RECORD_EXEC, .pid = pid, .tid = pid, .comm = comm });
}

void feed_mapping(struct pipeline *pipeline, int32_t pid, uint64_t start, uint64_t end,
		  uint64_t offset, const char *path)
{
	feed(pipeline,
	     (struct op_record){
		     OP_RECORD_MAPPING, .pid = pid, .tid = pid,
		     .mapping = { .start = start, .end = end, .offset = offset, .path = path } });
}

void feed_sample(struct pipeline *pipeline, int32_t pid, int32_t tid, uint64_t address)
{
	struct op_sample sample = { .address = address,
				    .period = 1,
				    .mode = address >> 63 ? OP_MODE_KERNEL : OP_MODE_USER };

	feed(pipeline,
	     (struct op_record){ OP_RECORD_SAMPLE, .pid = pid, .tid = tid, .sample = sample });
}

static void describe_segment(struct op_segment *segment, struct op_words *lines,
			     struct op_ledger *ledger)
{
	auto_vector struct op_entries entries = { 0 };
	struct op_error err;

	op_each (window, &segment->windows)
		op_ledger_add(ledger, &window->ledger);
	op_each (part, &segment->parts) {
		assert_ok(op_segment_read_part(segment, part, &entries, &err));
		op_each (entry, &entries) {
			const struct op_context *context =
				&segment->contexts.items[entry->key.context];

			for (uint64_t i = 0; i < entry->count; i++)
				op_vector_push(
					lines,
					op_format("%d %s %s %s+%" PRIx64 "\n", context->tid,
						  segment->strings.items[context->comm],
						  segment->strings.items[context->application],
						  segment->images.items[part->image].path,
						  entry->key.offset));
		}
	}
}

void pipeline_end(struct pipeline *pipeline)
{
	struct op_error err;

	op_pipeline_stop(pipeline->stages);
	assert_ok(op_recorder_finish(pipeline->recorder, 0, &err));
	op_pipeline_destroy(pipeline->stages);
	op_recorder_destroy(pipeline->recorder);
	op_session_dir_close(pipeline->dir);
	op_notices_deinit(&pipeline->notices);
	free(pipeline);
}

struct op_ledger pipeline_expect(struct pipeline *pipeline, const char *expected)
{
	op_auto(op_manifest_deinit) struct op_manifest manifest = { 0 };
	auto_close int fd = open("data/samples/current", O_RDONLY);
	auto_words struct op_words lines = { 0 };
	struct op_ledger ledger = { 0 };
	struct op_error err;

	pipeline_end(pipeline);
	assert_ok(op_manifest_read(fd, &manifest, &err));
	op_each (info, &manifest.segments) {
		auto_segment struct op_segment *segment =
			op_segment_open(fd, info->number, NULL, &err);

		describe_segment(segment, &lines, &ledger);
	}
	op_words_sort(&lines);

	auto_free char *found = op_words_join(&lines, "");

	assert_string_equal(found, expected);
	return ledger;
}

void fake_process(int32_t pid, const char *comm, const char *program, const char *maps)
{
	auto_free char *stat_path = op_format("proc/%d/task/%d/stat", pid, pid);
	auto_free char *maps_path = op_format("proc/%d/task/%d/maps", pid, pid);
	auto_free char *exe_path = op_format("proc/%d/task/%d/exe", pid, pid);
	auto_free char *stat =
		op_format("%d (%s) S 1 1 1 0 -1 %u 0\n", pid, comm, program ? 0 : 0x200000);

	write_text(stat_path, stat);
	write_text(maps_path, maps);
	if (program)
		write_link(exe_path, program);
}
