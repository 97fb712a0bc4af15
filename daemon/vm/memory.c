#include "daemon/vm/memory.h"

#include "libutil/units.h"

/* A read takes about a microsecond. */
enum { MOST_READS_AT_ONCE = 200000, READS_A_SECOND = 200000, BYTES_OF_A_READ = 4096 };
enum { SPANS_OF_A_READ = 4 };

void op_vm_memory_open(struct op_vm_memory *memory)
{
	uint64_t now = memory->host->now(memory->host);
	uint64_t earned = (now - memory->opened_at) / (OP_SECOND / READS_A_SECOND);

	memory->reads_left = OP_MIN(memory->reads_left + (int64_t)earned, MOST_READS_AT_ONCE);
	memory->opened_at = now;
	memory->may_read = true;
	memset(memory->line_addresses, 0, sizeof(memory->line_addresses));
}

bool op_vm_answers(struct op_vm_memory *memory)
{
	const int32_t threads[] = { memory->asked_tid, memory->pid, memory->sampled_tid };
	uint8_t byte;

	for (size_t i = 0; i < OP_COUNT_OF(threads); i++) {
		if (memory->host->copy_memory(memory->host, threads[i], memory->lasting_address,
					      &byte, 1)) {
			memory->asked_tid = threads[i];
			memory->answered_at = memory->opened_at;
			return true;
		}
	}
	return false;
}

/* After a failed read, looks for another living thread. Returns whether to try again. */
static bool has_changed_thread(struct op_vm_memory *memory)
{
	int32_t asked = memory->asked_tid;

	return memory->answered_at != memory->opened_at && op_vm_answers(memory) &&
	       memory->asked_tid != asked;
}

size_t op_vm_gather(struct op_vm_memory *memory, const struct op_memory_span *spans, size_t count,
		    void *bytes)
{
	const struct op_host *host = memory->host;
	size_t size = host->gather_memory(host, memory->asked_tid, spans, count, bytes);

	memory->reads_left -= 1 + (int64_t)(count / SPANS_OF_A_READ);
	if (!size && has_changed_thread(memory))
		size = host->gather_memory(host, memory->asked_tid, spans, count, bytes);
	if (size)
		memory->answered_at = memory->opened_at;
	return size;
}

static bool copy(struct op_vm_memory *memory, uint64_t address, void *bytes, size_t size)
{
	const struct op_memory_span span = { address, size };

	if (!op_vm_may_read(memory))
		return false;
	memory->reads_left -= (int64_t)(size / BYTES_OF_A_READ);
	return op_vm_gather(memory, &span, 1, bytes) == size;
}

static const uint8_t *find_line(struct op_vm_memory *memory, uint64_t start)
{
	size_t index = start / OP_VM_LINE_SIZE % OP_VM_LINES;

	if (!op_vm_may_read(memory) || !start)
		return NULL;
	if (memory->line_addresses[index] != start)
		memory->line_addresses[index] =
			copy(memory, start, memory->lines[index], OP_VM_LINE_SIZE) ? start : 0;
	return memory->line_addresses[index] ? memory->lines[index] : NULL;
}

bool op_vm_read(struct op_vm_memory *memory, uint64_t address, void *bytes, size_t size)
{
	size_t offset = address % OP_VM_LINE_SIZE;

	if (size > OP_VM_LINE_SIZE - offset)
		return copy(memory, address, bytes, size);

	const uint8_t *line = find_line(memory, address - offset);

	if (line && size)
		memcpy(bytes, line + offset, size);
	return line;
}

bool op_vm_read_span(struct op_vm_memory *memory, struct op_memory_span span, uint64_t limit,
		     struct op_buffer *bytes)
{
	if (span.size > limit || !op_vm_may_read(memory))
		return false;
	if (!span.size)
		return true;
	op_vector_reserve(bytes, bytes->count + (size_t)span.size);
	if (!op_vm_read(memory, span.address, bytes->items + bytes->count, (size_t)span.size))
		return false;
	bytes->count += (size_t)span.size;
	return true;
}

void op_vm_read_text(struct op_vm_memory *memory, uint64_t address, char *text, size_t size)
{
	for (size_t length = 0; length < size - 1;) {
		size_t part =
			OP_MIN(size - 1 - length,
			       OP_VM_LINE_SIZE - (size_t)((address + length) % OP_VM_LINE_SIZE));

		if (!op_vm_read(memory, address + length, text + length, part)) {
			*text = '\0';
			return;
		}
		if (memchr(text + length, 0, part))
			return;
		length += part;
	}
	text[size - 1] = '\0';
}

uint64_t op_vm_number(struct op_vm_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return op_vm_read(memory, address, &number, size) ? number : 0;
}
