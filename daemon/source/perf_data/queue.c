#include "daemon/source/perf_data/queue.h"

#include "libutil/units.h"

/* Two rounds of perf's default rings on 512 CPUs are 512 MB, but few rings are ever full. */
#define LARGEST_QUEUE (256 * OP_MIB)

static int compare_records(const void *left, const void *right)
{
	const struct op_queued_record *a = left;
	const struct op_queued_record *b = right;

	return OP_COMPARE(a->time, b->time) ?: OP_COMPARE(a->number, b->number);
}

static void sort(struct op_perf_queue *queue)
{
	op_vector_drop_first(&queue->records, queue->taken);
	queue->taken = 0;
	op_vector_sort(&queue->records, compare_records);
}

static size_t cost_of(const struct perf_event_header *record)
{
	return record->size + 2 * sizeof(struct op_queued_record);
}

void op_perf_queue_add(struct op_perf_queue *queue, struct perf_event_header *record, uint64_t time)
{
	op_vector_push(&queue->records,
		       ((struct op_queued_record){ time, queue->added++, record }));
	queue->bytes += cost_of(record);
	queue->latest = OP_MAX(queue->latest, time);
	if (queue->bytes > LARGEST_QUEUE) {
		sort(queue);
		queue->ready = queue->records.count / 2;
	}
}

void op_perf_queue_end_round(struct op_perf_queue *queue)
{
	sort(queue);
	queue->ready = op_vector_count_up_to(&queue->records, time, queue->latest_of_last_round);
	queue->latest_of_last_round = queue->latest;
}

void op_perf_queue_release_all(struct op_perf_queue *queue)
{
	sort(queue);
	queue->ready = queue->records.count;
}

const struct op_queued_record *op_perf_queue_first(const struct op_perf_queue *queue)
{
	return queue->taken < queue->ready ? &queue->records.items[queue->taken] : NULL;
}

void op_perf_queue_pop(struct op_perf_queue *queue)
{
	struct perf_event_header *record = queue->records.items[queue->taken++].record;

	queue->bytes -= cost_of(record);
	free(record);
}

void op_perf_queue_deinit(struct op_perf_queue *queue)
{
	for (size_t i = queue->taken; i < queue->records.count; i++)
		free(queue->records.items[i].record);
	op_vector_deinit(&queue->records);
}
