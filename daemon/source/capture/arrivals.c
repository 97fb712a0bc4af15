#include "daemon/source/capture/arrivals.h"

#include "libutil/units.h"

/* The kernel reads the clock for a sample just before the program runs, or just after. */
#define LEAST_TOLERANCE (2 * OP_MICROSECOND)
#define MOST_TOLERANCE (200 * OP_MICROSECOND)
enum { TOLERANCES_IN_A_PERIOD = 4 };

void op_arrivals_init(struct op_arrivals *arrivals, uint64_t period_ns)
{
	uint64_t tolerance_ns = OP_MIN(period_ns / TOLERANCES_IN_A_PERIOD, MOST_TOLERANCE);

	*arrivals = (struct op_arrivals){ .tolerance_ns = OP_MAX(LEAST_TOLERANCE, tolerance_ns) };
}

void op_arrivals_clear(struct op_arrivals *arrivals)
{
	op_each (queue, &arrivals->queues) {
		op_vector_deinit(&queue->arrivals);
		op_buffer_deinit(&queue->bytes);
	}
	op_vector_deinit(&arrivals->queues);
}

static struct op_arrival_queue *get_queue(struct op_arrivals *arrivals, size_t number)
{
	while (arrivals->queues.count <= number)
		op_vector_add(&arrivals->queues);
	return &arrivals->queues.items[number];
}

void op_arrivals_add(struct op_arrivals *arrivals, size_t queue, struct op_arrival arrival)
{
	struct op_arrival_queue *waiting = get_queue(arrivals, queue);

	arrival.offset = waiting->bytes.count;
	op_vector_push(&waiting->arrivals, arrival);
}

void op_arrivals_append(struct op_arrivals *arrivals, size_t queue, const void *bytes, size_t size)
{
	struct op_arrival_queue *waiting = get_queue(arrivals, queue);

	if (!waiting->arrivals.count)
		return;
	op_buffer_append(&waiting->bytes, bytes, size);
	waiting->arrivals.items[waiting->arrivals.count - 1].size += size;
}

static void skip_older(const struct op_arrivals *arrivals, struct op_arrival_queue *queue,
		       uint64_t time)
{
	while (queue->next < queue->arrivals.count &&
	       queue->arrivals.items[queue->next].ended_at + arrivals->tolerance_ns < time)
		queue->next++;
}

/* The last arrival stays even if it is done with, since more of its bytes may be on their way. */
static void drop_used(struct op_arrival_queue *queue)
{
	size_t dropped = queue->next - (queue->next && queue->next == queue->arrivals.count);

	if (!dropped)
		return;

	size_t dropped_bytes = queue->arrivals.items[dropped].offset;

	op_vector_drop_first(&queue->arrivals, dropped);
	op_vector_drop_first(&queue->bytes, dropped_bytes);
	op_each (arrival, &queue->arrivals)
		arrival->offset -= dropped_bytes;
	queue->next -= dropped;
}

/* One burst of deep stacks can fill many megabytes, which the usual read has no use for. */
static void shrink_if_roomy(struct op_buffer *bytes)
{
	if (bytes->capacity <= OP_MIB || bytes->count >= bytes->capacity / 8)
		return;
	bytes->capacity /= 2;
	bytes->items = op_resize(bytes->items, bytes->capacity, 1);
}

void op_arrivals_drop_older(struct op_arrivals *arrivals, uint64_t time)
{
	op_each (queue, &arrivals->queues) {
		shrink_if_roomy(&queue->bytes);
		skip_older(arrivals, queue, time);
		drop_used(queue);
	}
}

static uint64_t distance(const struct op_arrival *arrival, uint64_t time)
{
	if (time < arrival->began_at)
		return arrival->began_at - time;
	return time - OP_MIN(time, arrival->ended_at);
}

/* A neighbour's bytes would give false frames, so only the nearest in time will do. */
const void *op_arrivals_take(struct op_arrivals *arrivals, size_t queue, uint64_t time,
			     uint64_t tag, size_t *size)
{
	if (queue >= arrivals->queues.count)
		return NULL;

	struct op_arrival_queue *waiting = &arrivals->queues.items[queue];

	skip_older(arrivals, waiting, time);
	if (waiting->next == waiting->arrivals.count)
		return NULL;

	const struct op_arrival *arrival = &waiting->arrivals.items[waiting->next];
	const struct op_arrival *last = &waiting->arrivals.items[waiting->arrivals.count - 1];

	while (arrival < last && distance(arrival + 1, time) < distance(arrival, time))
		arrival++;
	if (distance(arrival, time) > arrivals->tolerance_ns || arrival->tag != tag)
		return NULL;
	waiting->next = (size_t)(arrival - waiting->arrivals.items) + 1;
	*size = arrival->size;
	return waiting->bytes.items + arrival->offset;
}
