#include "daemon/source/perf_data/file_source.h"

#include "daemon/source/perf_data/events.h"
#include "libutil/units.h"

/* One read covers no more time than this, so that the writer can keep up with the windows. */
#define LONGEST_READ OP_SECOND

/* A record that is further from the others than this has a damaged time. */
#define LONGEST_SILENCE (365 * OP_DAY)

/* The kernel's default for perf_event_max_stack. */
enum { USUAL_LONGEST_CHAIN = 127 };

static void take_own_record(struct op_file_source *source, const struct perf_event_header *record)
{
	if (record->type == OP_PERF_FINISHED_ROUND) {
		op_perf_queue_end_round(&source->queue);
		return;
	}
	op_perf_add_record(&source->description, record);
	op_perf_translator_update(&source->translator);
}

static bool add_to_beginning(struct op_file_source *source, const struct perf_event_header *header)
{
	struct op_record record = { 0 };

	return !op_perf_decode_other(&source->translator, header, &record) ||
	       op_perf_beginning_add(&source->beginning, &record, op_perf_is_of_kernel(header));
}

/* A record without a time keeps its place, after all that were stored before it. */
static void take_record(struct op_file_source *source, struct perf_event_header *record)
{
	const struct op_perf_attribute *attribute =
		op_perf_attribute_of(&source->description, record);
	uint64_t time = attribute ? op_perf_time_of(&attribute->attr, record) : 0;
	uint64_t latest = source->queue.latest;

	if (time > INT64_MAX / 2 || (latest && time > latest + LONGEST_SILENCE))
		time = 0;
	source->has_begun |= time || record->type == PERF_RECORD_SAMPLE;
	if (!source->has_begun && add_to_beginning(source, record))
		free(record);
	else
		op_perf_queue_add(&source->queue, record, time ?: latest);
}

static void read_one(struct op_file_source *source)
{
	struct perf_event_header *record = op_perf_stream_next(source->stream);

	if (!record) {
		source->has_read_all = true;
		op_perf_queue_release_all(&source->queue);
	} else if (record->type >= OP_PERF_FIRST_OWN_TYPE) {
		take_own_record(source, record);
		free(record);
	} else {
		take_record(source, record);
	}
}

/* Returns NULL at the end. */
static const struct op_queued_record *await_record(struct op_file_source *source)
{
	while (!op_perf_queue_first(&source->queue) && !source->has_read_all)
		read_one(source);
	return op_perf_queue_first(&source->queue);
}

static void finish(struct op_file_source *source, op_record_handler *handle, void *context)
{
	source->has_ended = true;
	op_perf_translator_finish(&source->translator, source->time, handle, context);
	if (source->late_records)
		op_notify(
			source->translator.notices, OP_WARNING,
			"%s of processes and mappings came too late to be sorted, so some samples "
			"may be in the wrong image",
			source->late_records == 1 ? "a record" : "records");
}

static bool changes_mappings(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
	       record->type == PERF_RECORD_FORK;
}

static uint64_t read_records(struct op_source *base, op_record_handler *handle, void *context)
{
	struct op_file_source *source = (struct op_file_source *)base;
	uint64_t until = source->time + LONGEST_READ;

	while (!source->has_ended && source->time < until) {
		const struct op_queued_record *next = await_record(source);

		if (!next) {
			finish(source, handle, context);
			break;
		}
		source->late_records +=
			next->time && next->time < source->time && changes_mappings(next->record);
		source->time = OP_MAX((uint64_t)source->time, next->time);
		op_perf_translate(&source->translator, next->record, source->time, handle, context);
		op_perf_queue_pop(&source->queue);
	}

	/* The last window must end after its last sample. */
	return source->time + source->has_ended;
}

static size_t longest_chain(const struct op_perf_description *description)
{
	size_t longest = 0;

	op_each (attribute, &description->attributes) {
		if (attribute->event != OP_NOT_IMPORTED &&
		    (attribute->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
			longest = OP_MAX(longest, (size_t)(attribute->attr.sample_max_stack ?:
								   USUAL_LONGEST_CHAIN));
	}
	return longest;
}

/* The first round may be followed by older records, so this looks at two. */
static uint64_t find_first_time(struct op_file_source *source)
{
	const struct op_perf_queue *queue = &source->queue;
	uint64_t first = UINT64_MAX;

	while (!source->has_read_all &&
	       !(queue->ready && queue->records.items[queue->ready - 1].time) &&
	       queue->bytes < 64 * OP_MIB)
		read_one(source);
	op_each (queued, &queue->records)
		first = OP_MIN(first, queued->time ?: UINT64_MAX);
	return first == UINT64_MAX ? 1 : first;
}

int op_file_source_init(struct op_file_source *source, FILE *file, struct op_notices *notices,
			struct op_error *err)
{
	*source = (struct op_file_source){
		.source = { .read = read_records, .slack_ns = OP_NEVER_LOSES },
		.translator = { &source->description, .notices = notices },
	};
	source->stream = op_perf_stream_open(file, &source->description, notices, err);
	if (!source->stream)
		return -1;
	op_perf_translator_update(&source->translator);
	source->time = source->first_time = find_first_time(source);
	source->has_begun = true;
	op_perf_beginning_finish(&source->beginning);
	if (op_perf_list_events(&source->description, &source->events, notices, err) < 0)
		return -1;
	source->source.longest_chain = longest_chain(&source->description);
	return 0;
}

void op_file_source_deinit(struct op_file_source *source)
{
	op_perf_stream_close(source->stream);
	op_perf_queue_deinit(&source->queue);
	op_perf_translator_deinit(&source->translator);
	op_perf_beginning_deinit(&source->beginning);
	op_perf_description_deinit(&source->description);
	op_event_list_deinit(&source->events);
}
