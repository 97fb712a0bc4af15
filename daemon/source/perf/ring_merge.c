#include "daemon/source/perf/ring_merge.h"

#include "daemon/common/clock.h"

struct merge_pass {
	struct op_ring_merge *merger;
	const struct op_record_layout *layout;
	op_record_handler *handle;
	void *context;
};

static bool comes_first(const struct op_ring_head *a, const struct op_ring_head *b)
{
	/* On a coarse clock, a mapping can tie with its first sample. The task ring goes first. */
	return a->time != b->time ? a->time < b->time : a->feed->role > b->feed->role;
}

static void sift_down(struct op_ring_merge *merger, size_t at)
{
	struct op_ring_head *heap = merger->heap.items;

	for (size_t child; (child = 2 * at + 1) < merger->heap.count; at = child) {
		if (child + 1 < merger->heap.count && comes_first(&heap[child + 1], &heap[child]))
			child++;
		if (!comes_first(&heap[child], &heap[at]))
			return;

		struct op_ring_head parent = heap[at];

		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static void report_gap(const struct merge_pass *pass, struct op_feed *feed, uint64_t time)
{
	if (!feed->ring.was_full || !op_ring_reached_gap(&feed->ring))
		return;
	pass->merger->saw_full_ring = true;
	if (feed->role == OP_TASK_RING) {
		struct op_record gap = { .kind = OP_RECORD_GAP, .time = time, .cpu = feed->cpu };

		/* Make room first, or more records could be lost after /proc is read again. */
		op_ring_release(&feed->ring);
		gap.gap_ended_at = op_record_clock();
		pass->handle(pass->context, &gap);
	}
}

/* A loan's high 32 bits are the feed's index, and its low ones the ring's own number for it. */
static uint64_t borrow(struct op_lender *lender)
{
	struct op_ring_merge *merger = (struct op_ring_merge *)lender;

	return (uint64_t)merger->current_feed << 32 |
	       op_ring_lend(&merger->feeds->items[merger->current_feed].ring);
}

static void give_back(struct op_lender *lender, uint64_t loan)
{
	struct op_ring_merge *merger = (struct op_ring_merge *)lender;

	op_ring_give_back(&merger->feeds->items[loan >> 32].ring, (uint32_t)loan);
}

static void complete_sample(struct op_ring_merge *merger, struct op_feed *feed,
			    struct op_sample *sample)
{
	struct op_ring *ring = &feed->ring;

	/* The ring has gone on filling while the other CPUs had their turns. */
	op_ring_refresh(ring);
	sample->is_under_overload = op_ring_is_nearly_full(ring);

	/* A record that wraps is in the scratch space instead. */
	if ((uintptr_t)sample->stack - (uintptr_t)ring->data < ring->size)
		sample->lender = &merger->lender;
	merger->current_feed = (size_t)(feed - merger->feeds->items);
}

static void deliver_next(const struct merge_pass *pass, const struct op_ring_head *head)
{
	struct op_feed *feed = head->feed;
	struct op_decoded decoded;
	struct op_record *record = &decoded.record;
	size_t size;
	const void *bytes = op_ring_take(&feed->ring, pass->merger->scratch, &size);

	record->cpu = feed->cpu;
	if (op_decode_record(pass->layout, bytes, size, &decoded)) {
		if (record->kind == OP_RECORD_LOST_SAMPLES && feed->role == OP_TASK_RING)
			record->kind = OP_RECORD_LOST_TASK_RECORDS;
		if (record->kind == OP_RECORD_SAMPLE)
			complete_sample(pass->merger, feed, &record->sample);
		pass->handle(pass->context, record);
	}

	/* A task ring is released at the end of the pass, where we can see if it has been full. */
	if (feed->role == OP_SAMPLE_RING) {
		/* If it filled up while the handler ran, that can only be seen before a release. */
		op_ring_refresh(&feed->ring);
		op_ring_release(&feed->ring);
	}
	report_gap(pass, feed, head->time);
}

void op_ring_merge_read(struct op_ring_merge *merger, struct op_feeds *feeds,
			const struct op_record_layout *layout, uint64_t limit,
			op_record_handler *handle, void *context)
{
	const struct merge_pass pass = { merger, layout, handle, context };

	merger->lender = (struct op_lender){ borrow, give_back };
	merger->feeds = feeds;
	merger->saw_busy_ring = false;
	op_each (feed, feeds) {
		struct op_ring_head head = { .feed = feed };

		op_ring_refresh(&feed->ring);
		if (feed->role == OP_SAMPLE_RING &&
		    feed->ring.head - feed->ring.tail >= feed->ring.size / 4)
			merger->saw_busy_ring = true;
		if (op_ring_peek(&feed->ring, &head.time) && head.time <= limit)
			op_vector_push(&merger->heap, head);
	}
	for (size_t at = merger->heap.count / 2; at-- > 0;)
		sift_down(merger, at);

	while (merger->heap.count) {
		struct op_ring_head *first = &merger->heap.items[0];

		deliver_next(&pass, first);
		if (!op_ring_peek(&first->feed->ring, &first->time) || first->time > limit)
			*first = merger->heap.items[--merger->heap.count];
		sift_down(merger, 0);
	}

	op_each (feed, feeds) {
		bool released = feed->ring.control->data_tail == feed->ring.tail;

		/* It may have filled up during the pass, while its space was not yet released. */
		if (!released && feed->ring.tail != feed->ring.full_at)
			op_ring_refresh(&feed->ring);
		op_ring_release(&feed->ring);
		report_gap(&pass, feed, limit);
	}
}

void op_ring_merge_deinit(struct op_ring_merge *merger)
{
	op_vector_deinit(&merger->heap);
}
