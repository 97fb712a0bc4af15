/*
 * Reads the current memory of a virtual machine. A read can block, so reads are allowed only in an
 * errand. No value that they return can be trusted. The process must be 64-bit and little-endian.
 */
#ifndef DAEMON_VM_MEMORY_H
#define DAEMON_VM_MEMORY_H

#include "daemon/host/host.h"
#include "libutil/buffer.h"

enum { OP_VM_LINE_SIZE = 512, OP_VM_LINES = 64 };

struct op_vm_memory {
	const struct op_host *host;
	int32_t pid;
	int32_t sampled_tid;
	int32_t asked_tid; /* the thread to read through; the main one may have exited */
	uint64_t lasting_address; /* an address that is mapped for the process's whole life */
	uint64_t answered_at; /* when a read last succeeded */
	bool may_read;
	bool has_missed; /* something was wanted while reads were not allowed */
	uint64_t opened_at;

	/*
	 * A budget that bounds the work that a process can cause. A large read counts as several.
	 */
	int64_t reads_left;

	/* A system call costs more than the bytes, so small reads go through a cache. */
	uint64_t line_addresses[OP_VM_LINES];
	uint8_t lines[OP_VM_LINES][OP_VM_LINE_SIZE];
};

/* Allows reads, tops up the budget, and empties the cache. */
void op_vm_memory_open(struct op_vm_memory *memory);

/*
 * Call this before caching a failure, since a read that is merely not allowed now may succeed
 * later.
 */
static inline bool op_vm_may_read(struct op_vm_memory *memory)
{
	memory->has_missed |= !memory->may_read;
	return memory->may_read && memory->reads_left > 0;
}

/* Charges other work to the budget, as that many reads. Returns false if the budget is spent. */
static inline bool op_vm_may_work(struct op_vm_memory *memory, size_t reads)
{
	memory->has_missed |= memory->reads_left <= 0 && !memory->may_read;
	if (memory->reads_left <= 0)
		return false;
	memory->reads_left -= (int64_t)reads;
	return true;
}

/* The same for a search through a table. */
static inline bool op_vm_may_scan(struct op_vm_memory *memory, size_t bytes)
{
	return op_vm_may_work(memory, bytes / 512);
}

/* As gather_memory in struct op_host. */
size_t op_vm_gather(struct op_vm_memory *memory, const struct op_memory_span *spans, size_t count,
		    void *bytes);

/* Whether anything of the process can be read. */
bool op_vm_answers(struct op_vm_memory *memory);

bool op_vm_read(struct op_vm_memory *memory, uint64_t address, void *bytes, size_t size);

/* Appends to the buffer. A span that is larger than the limit is refused. */
bool op_vm_read_span(struct op_vm_memory *memory, struct op_memory_span span, uint64_t limit,
		     struct op_buffer *bytes);

/* Reads a text that ends in a NUL, and cuts it to fit. It is empty if it cannot be read. */
void op_vm_read_text(struct op_vm_memory *memory, uint64_t address, char *text, size_t size);

/* These three give 0 if the number cannot be read. */
uint64_t op_vm_number(struct op_vm_memory *memory, uint64_t address, size_t size);

static inline uint64_t op_vm_word(struct op_vm_memory *memory, uint64_t address)
{
	return op_vm_number(memory, address, sizeof(uint64_t));
}

static inline int32_t op_vm_int(struct op_vm_memory *memory, uint64_t address)
{
	return (int32_t)op_vm_number(memory, address, sizeof(int32_t));
}

#endif
