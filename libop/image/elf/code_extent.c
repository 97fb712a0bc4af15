#include "libop/image/elf/code_extent.h"

#include "libutil/vector.h"

enum { THUMB_BIT = 1, THUMB_ALIGNMENT = 2, ARM_ALIGNMENT = 4 };

struct code_byte {
	bool is_visited; /* an instruction has been decoded from this address */
	bool is_own;
};

struct trace {
	const struct op_code_extent_query *query;
	bool follows_doubtful_paths;
	bool has_lost_a_path;
	struct code_byte *bytes;
	OP_VECTOR(uint64_t) pending;
};

static void trace_deinit(struct trace *trace)
{
	free(trace->bytes);
	op_vector_deinit(&trace->pending);
}

static uint64_t without_state(const struct op_code_extent_query *query, uint64_t address)
{
	if (!query->is_arm)
		return address;
	return address - address % (address & THUMB_BIT ? THUMB_ALIGNMENT : ARM_ALIGNMENT);
}

static uint64_t start_of(const struct op_code_extent_query *query)
{
	return without_state(query, query->entry);
}

static uint64_t offset_of(const struct op_code_extent_query *query, uint64_t address)
{
	return without_state(query, address) - start_of(query);
}

static bool decode(const struct op_code_extent_query *query, uint64_t address,
		   struct op_decoded_instruction *instruction)
{
	uint64_t offset = offset_of(query, address);
	struct op_cursor code = query->code;

	if (offset >= code.left || !*query->budget)
		return false;
	--*query->budget;
	op_cursor_take(&code, offset);
	*instruction = (struct op_decoded_instruction){ 0 };
	return query->decode(code, address, instruction);
}

/* NULL for an address outside the code. */
static struct code_byte *byte_at(const struct trace *trace, uint64_t address)
{
	uint64_t offset = address - start_of(trace->query);

	return offset < trace->query->code.left ? &trace->bytes[offset] : NULL;
}

static bool is_visited(const struct trace *trace, uint64_t address)
{
	const struct code_byte *byte = byte_at(trace, address);

	return byte && byte->is_visited;
}

static void mark_as_own(struct trace *trace, uint64_t address, uint64_t size)
{
	for (uint64_t i = 0; i < size && byte_at(trace, address + i); i++)
		byte_at(trace, address + i)->is_own = true;
}

/* Whether the code from address on goes back to the part of the function that is before it. */
static bool closes_a_loop(const struct trace *trace, uint64_t address)
{
	struct op_decoded_instruction instruction;

	for (uint64_t at = address; decode(trace->query, at, &instruction); at = instruction.next) {
		bool goes_back = op_jumps_to_target(&instruction) &&
				 instruction.target > trace->query->entry &&
				 instruction.target < address;

		/* A plain jump to unknown code may be a tail call between two other functions. */
		if (goes_back &&
		    (instruction.flow == OP_FLOW_BRANCH || is_visited(trace, instruction.target)))
			return true;
		if (!op_falls_through(&instruction))
			break;
	}
	return false;
}

static void follow(struct trace *trace, uint64_t address)
{
	op_vector_push(&trace->pending, address);
}

static void follow_if_own(struct trace *trace, uint64_t address)
{
	if (trace->follows_doubtful_paths || closes_a_loop(trace, address))
		follow(trace, address);
}

static void follow_successors(struct trace *trace, const struct op_decoded_instruction *instruction)
{
	switch (instruction->flow) {
	case OP_FLOW_NEXT:
		follow(trace, instruction->next);
		break;
	case OP_FLOW_BRANCH:
		follow(trace, instruction->target);
		follow(trace, instruction->next);
		break;
	case OP_FLOW_JUMP:
		if (instruction->target < instruction->next)
			follow(trace, instruction->target);
		else
			follow_if_own(trace, instruction->target);
		break;
	case OP_FLOW_CALL:
	case OP_FLOW_INDIRECT_CALL:
	case OP_FLOW_SYSTEM_CALL:
		follow_if_own(trace, instruction->next);
		break;
	case OP_FLOW_INDIRECT_JUMP:
		trace->has_lost_a_path = true;
		break;
	case OP_FLOW_RETURN:
	case OP_FLOW_TRAP:
		break;
	}
}

static void visit(struct trace *trace, uint64_t address)
{
	struct code_byte *first = byte_at(trace, address);
	struct op_decoded_instruction instruction;

	if (!first || first->is_visited)
		return;
	first->is_visited = true;
	if (!decode(trace->query, address, &instruction)) {
		trace->has_lost_a_path = true;
		return;
	}

	uint64_t start = without_state(trace->query, address);

	mark_as_own(trace, start, without_state(trace->query, instruction.next) - start);
	mark_as_own(trace, instruction.literal, instruction.literal_size);
	follow_successors(trace, &instruction);
}

static void run_trace(struct trace *trace)
{
	trace->bytes = op_alloc(trace->query->code.left, sizeof(*trace->bytes));
	follow(trace, trace->query->entry);
	while (trace->pending.count)
		visit(trace, trace->pending.items[--trace->pending.count]);
}

/* Returns the offset after the padding instruction at offset, or 0 if there is none. */
static size_t skip_padding(const struct op_code_extent_query *query, size_t offset)
{
	struct op_decoded_instruction instruction;

	if (!decode(query, query->entry + offset, &instruction) || !instruction.is_padding)
		return 0;
	return (size_t)offset_of(query, instruction.next);
}

size_t op_certain_code_size(const struct op_code_extent_query *query)
{
	op_auto(trace_deinit) struct trace trace = { .query = query };
	size_t size = 0;

	/* A label at the end of some code is followed by padding, and then by another function. */
	if (skip_padding(query, 0))
		return 0;
	run_trace(&trace);

	/* A gap that was not reached may be another function, so stop at the first. */
	for (size_t offset = 0; offset < query->code.left;) {
		if (trace.bytes[offset].is_own) {
			size = ++offset;
			continue;
		}

		size_t next = skip_padding(query, offset);

		if (next <= offset)
			break;
		offset = next;
	}
	return size;
}

size_t op_possible_code_size(const struct op_code_extent_query *query)
{
	op_auto(trace_deinit) struct trace trace = { .query = query,
						     .follows_doubtful_paths = true };
	size_t size = query->code.left;

	run_trace(&trace);
	while (!trace.has_lost_a_path && size && !trace.bytes[size - 1].is_own)
		size--;
	return size;
}
