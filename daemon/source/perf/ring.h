/* One of the kernel's ring buffers. Only this file knows about barriers and wrapping. */
#ifndef DAEMON_SOURCE_PERF_RING_H
#define DAEMON_SOURCE_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OP_MAX_RECORD_SIZE = 65536 };

struct op_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size; /* a power of two */
	uint64_t head; /* as last seen */
	uint64_t tail; /* where the next record starts; op_ring_release tells the kernel */

	/* If the ring was seen full, records after the position full_at may have been lost. */
	bool was_full;
	uint64_t full_at;
	size_t largest_record; /* that the kernel may want to write */

	size_t loans; /* records that have been taken, but are still in use */
};

/* Fails with -1 and errno. */
int op_ring_map(struct op_ring *ring, int fd, size_t size, size_t largest_record);
void op_ring_unmap(struct op_ring *ring);

/* Looks for new records. */
void op_ring_refresh(struct op_ring *ring);

/* The time of the next record; false if there is none. */
bool op_ring_peek(struct op_ring *ring, uint64_t *time);

/*
 * Takes the record that was peeked at. It stays valid until the next release. One that wraps is
 * copied to scratch, which has room for OP_MAX_RECORD_SIZE bytes.
 */
const void *op_ring_take(struct op_ring *ring, void *scratch, size_t *size);

/* Lets the kernel reuse the space of the records taken. It does nothing while any is on loan. */
void op_ring_release(struct op_ring *ring);

/* Keeps the record that was taken last valid until it is given back. Loans end in their order. */
uint32_t op_ring_lend(struct op_ring *ring);
void op_ring_give_back(struct op_ring *ring, uint32_t loan);

/* Whether the kernel had room for only a few more records, at the last refresh. */
bool op_ring_is_nearly_full(const struct op_ring *ring);

/* True, just once, when all the records from before the ring was full have been taken. */
bool op_ring_reached_gap(struct op_ring *ring);

#endif
