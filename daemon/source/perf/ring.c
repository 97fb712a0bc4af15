#include "daemon/source/perf/ring.h"

#include <sys/mman.h>

#include "daemon/source/perf/decode.h"

int op_ring_map(struct op_ring *ring, int fd, size_t size, size_t largest_record)
{
	size_t page = (size_t)getpagesize();
	void *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -1;
	*ring = (struct op_ring){ .control = base,
				  .data = (uint8_t *)base + page,
				  .size = size,
				  .largest_record = largest_record };
	return 0;
}

void op_ring_unmap(struct op_ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	*ring = (struct op_ring){ 0 };
}

static size_t room_left(const struct op_ring *ring)
{
	return ring->size - ((uint32_t)ring->head - (uint32_t)ring->control->data_tail);
}

void op_ring_refresh(struct op_ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	/* A 32-bit kernel's head wraps at 2^32, so use only the low halves and widen it again. */
	ring->head = ring->tail + ((uint32_t)head - (uint32_t)ring->tail);
	if (!ring->was_full && room_left(ring) < OP_MIN(ring->largest_record, ring->size / 2)) {
		ring->was_full = true;
		ring->full_at = ring->head;
	}
}

/* On a large machine a ring holds only a few samples, so an eighth of it would be less than one. */
bool op_ring_is_nearly_full(const struct op_ring *ring)
{
	size_t margin = OP_MAX(ring->size / 8, 2 * ring->largest_record);

	return room_left(ring) < OP_MIN(margin, ring->size / 2);
}

/* Records are multiples of 8 bytes long, so an aligned word never wraps. */
static const void *word_at(const struct op_ring *ring, size_t offset)
{
	return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

/*
 * A copy of the stack makes a record long, and another CPU wrote it. Its last words are read next,
 * and then the following record's header, call chain and registers.
 */
static void prefetch_ahead(const struct op_ring *ring, size_t size)
{
	enum { BEFORE_STACK_COPY = 512 };
	size_t end = OP_MIN(size + OP_MIN(size, BEFORE_STACK_COPY), ring->head - ring->tail);

	__builtin_prefetch(word_at(ring, size - 2 * sizeof(uint64_t)));
	for (size_t offset = size; offset < end; offset += OP_CACHE_LINE)
		__builtin_prefetch(word_at(ring, offset));
}

bool op_ring_peek(struct op_ring *ring, uint64_t *time)
{
	if (ring->tail == ring->head)
		return false;

	const struct perf_event_header *header = word_at(ring, 0);

	if (header->size < sizeof(*header) || header->size % 8 ||
	    header->size > ring->head - ring->tail) {
		/* The header is damaged, so the next record cannot be found. */
		ring->tail = ring->head;
		ring->was_full = true;
		ring->full_at = ring->head;
		return false;
	}

	prefetch_ahead(ring, header->size);

	size_t offset = header->type == PERF_RECORD_SAMPLE ?
				OP_SAMPLE_TIME_OFFSET :
				(size_t)header->size - OP_TRAILER_TIME_OFFSET;

	*time = offset < header->size ? *(const uint64_t *)word_at(ring, offset) : 0;
	return true;
}

const void *op_ring_take(struct op_ring *ring, void *scratch, size_t *size)
{
	const struct perf_event_header *header = word_at(ring, 0);
	size_t before_end = ring->size - (size_t)(ring->tail & (ring->size - 1));

	*size = header->size;
	ring->tail += *size;
	if (*size <= before_end)
		return header;
	memcpy(scratch, header, before_end);
	memcpy((uint8_t *)scratch + before_end, ring->data, *size - before_end);
	return scratch;
}

void op_ring_release(struct op_ring *ring)
{
	if (!ring->loans)
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

uint32_t op_ring_lend(struct op_ring *ring)
{
	ring->loans++;
	return (uint32_t)ring->tail;
}

void op_ring_give_back(struct op_ring *ring, uint32_t loan)
{
	uint32_t still_lent = --ring->loans ? (uint32_t)ring->tail - loan : 0;

	/* If it has filled up meanwhile, that can only be seen before a release. */
	op_ring_refresh(ring);
	__atomic_store_n(&ring->control->data_tail, ring->tail - still_lent, __ATOMIC_RELEASE);
}

bool op_ring_reached_gap(struct op_ring *ring)
{
	if (!ring->was_full || ring->tail < ring->full_at)
		return false;
	ring->was_full = false;
	return true;
}
