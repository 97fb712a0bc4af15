#include "daemon/vm/hotspot/scopes.h"

#include "daemon/vm/hotspot/methods.h"
#include "daemon/vm/outlook.h"
#include "libop/unwind/code/search.h"

/* In instructions. */
enum { LONGEST_WAY_TO_TRAP = 16, LONGEST_WAY_AHEAD = 200, LAST_BRANCHES = 4, LONGEST_LOOP = 600 };

/* In bytes. */
enum { LONGEST_WAY_BACK = 2048 };

/* How many described addresses on each side may be the poll of the instruction's loop. */
enum { NEIGHBOURS = 3 };

const struct op_described_pc *op_described_pc_at(const struct op_blob *blob, uint64_t pc)
{
	size_t count = op_vector_count_up_to(&blob->pcs, pc, pc);

	return count && blob->pcs.items[count - 1].pc == pc ? &blob->pcs.items[count - 1] : NULL;
}

/* A scope starts with the offset of its caller's, its method's number, and its bci plus one. */
bool op_decode_scopes(const struct op_hotspot_layout *layout, const struct op_blob *blob,
		      const struct op_described_pc *described, struct op_scopes *scopes)
{
	struct op_scope inner_first[OP_MOST_SCOPES];
	size_t count = 0;

	for (uint32_t offset = described->scope; offset; count++) {
		struct op_cursor stream = op_cursor_over(blob->scopes.items, blob->scopes.count);
		struct op_cursor metadata =
			op_cursor_over(blob->metadata.items, blob->metadata.count);

		if (count == OP_MOST_SCOPES)
			return false;
		op_cursor_take(&stream, offset);
		offset = op_hotspot_take_number(layout, &stream);
		op_cursor_take(&metadata, (op_hotspot_take_number(layout, &stream) - UINT64_C(1)) *
						  sizeof(uint64_t));
		inner_first[count].method = op_cursor_native64(&metadata);
		inner_first[count].bci = (int32_t)(op_hotspot_take_number(layout, &stream) - 1);
		if (stream.failed || metadata.failed)
			return false;
	}
	scopes->count = count;
	for (size_t i = 0; i < count; i++)
		scopes->items[i] = inner_first[count - 1 - i];
	return count;
}

struct question {
	const struct op_hotspot_layout *layout;
	const struct op_blob *blob;
	struct op_text text;
	uint64_t pc;
};

/* A poll is "test %eax,(REGISTER)". */
static bool is_poll(struct question *question, uint64_t address)
{
	enum { REX_B = 0x41, TEST = 0x85, MODE_AND_REGISTER = 0xb8 };
	struct op_cursor bytes = op_text_at(&question->text, address);
	uint64_t opcode = op_cursor_fixed(&bytes, 1);

	opcode = opcode == REX_B ? op_cursor_fixed(&bytes, 1) : opcode;
	return opcode == TEST && !(op_cursor_fixed(&bytes, 1) & MODE_AND_REGISTER) && !bytes.failed;
}

/* What describes this instruction, or NULL. */
static const struct op_described_pc *own_description(
	struct question *question, uint64_t address,
	const struct op_decoded_instruction *instruction)
{
	if (op_is_call(instruction))
		return op_described_pc_at(question->blob, instruction->next);
	return is_poll(question, address) ? op_described_pc_at(question->blob, address) : NULL;
}

/* A check that fails leads straight to a call, which describes that check. */
static const struct op_described_pc *trap_at(struct question *question, uint64_t address)
{
	struct op_decoded_instruction instruction;

	for (int count = 0;
	     count < LONGEST_WAY_TO_TRAP && op_text_decode(&question->text, address, &instruction);
	     count++) {
		if (op_is_call(&instruction))
			return op_described_pc_at(question->blob, instruction.next);
		if (instruction.flow != OP_FLOW_NEXT && instruction.flow != OP_FLOW_JUMP)
			break;
		address = instruction.flow == OP_FLOW_JUMP ? instruction.target : instruction.next;
	}
	return NULL;
}

static bool is_forward_branch(uint64_t address, const struct op_decoded_instruction *instruction)
{
	return instruction->flow == OP_FLOW_BRANCH && instruction->target > address;
}

static const struct op_described_pc *marker_at(struct question *question, uint64_t address,
					       const struct op_decoded_instruction *instruction)
{
	if (is_forward_branch(address, instruction))
		return trap_at(question, instruction->target);
	return own_description(question, address, instruction);
}

static const struct op_described_pc *next_marker(struct question *question)
{
	struct op_decoded_instruction instruction;
	uint64_t address = question->pc;

	for (int count = 0;
	     count < LONGEST_WAY_AHEAD && op_text_decode(&question->text, address, &instruction);
	     count++) {
		const struct op_described_pc *marker = marker_at(question, address, &instruction);

		if (marker || (!op_falls_through(&instruction) && instruction.flow != OP_FLOW_JUMP))
			return marker;
		address = instruction.flow == OP_FLOW_JUMP ? instruction.target : instruction.next;
	}
	return NULL;
}

/* Decodes from the last address that is known to start an instruction. */
static const struct op_described_pc *previous_marker(struct question *question)
{
	const struct op_blob *blob = question->blob;
	size_t count = op_vector_count_up_to(&blob->pcs, pc, question->pc);
	const struct op_described_pc *marker = count ? &blob->pcs.items[count - 1] : NULL;
	struct op_decoded_instruction instruction;
	uint64_t address = marker ? marker->pc : blob->code.start;
	uint64_t targets[LAST_BRANCHES];
	size_t branches = 0;

	if (question->pc - address > LONGEST_WAY_BACK)
		return NULL;
	for (; address < question->pc; address = instruction.next) {
		if (!op_text_decode(&question->text, address, &instruction))
			return NULL;
		if (is_forward_branch(address, &instruction))
			targets[branches++ % LAST_BRANCHES] = instruction.target;

		/* What follows is reached from elsewhere, unless this only enters a loop. */
		if (!op_falls_through(&instruction) &&
		    (instruction.flow != OP_FLOW_JUMP || instruction.target < address ||
		     instruction.target > question->pc + LONGEST_WAY_BACK)) {
			marker = NULL;
			branches = 0;
		}
	}
	for (size_t back = 1; back <= OP_MIN(branches, LAST_BRANCHES); back++) {
		const struct op_described_pc *trap =
			trap_at(question, targets[(branches - back) % LAST_BRANCHES]);

		if (trap)
			return trap;
	}
	return address == question->pc ? marker : NULL;
}

/* Whether the instruction lies among those of the shortest cycle through the poll. */
static bool is_in_loop_of(struct question *question, uint64_t poll)
{
	auto_search struct op_search search = { .text = &question->text };
	auto_vector struct op_addresses cycle = { 0 };
	const struct op_decoded_instruction *instruction = &search.instruction;
	bool has_lower = false;
	bool has_higher = false;

	question->text.effort_left = LONGEST_LOOP;
	op_search_begin(&search, poll);

	/* This stays out of all that follows a call, which has descriptions enough. */
	while (!cycle.count && search.visited < search.nodes.count && op_search_next(&search)) {
		if ((op_falls_through(instruction) && instruction->next == poll) ||
		    (op_jumps_to_target(instruction) && instruction->target == poll))
			op_search_trace_back(&search, &cycle);
	}
	op_each (address, &cycle) {
		enum { NEAR = 32 };

		has_lower |= question->pc - *address < NEAR;
		has_higher |= *address - question->pc < NEAR;
	}
	return has_lower && has_higher;
}

/* The poll of a loop is in the method that has the loop. This takes the most deeply inlined. */
static void try_loops(struct question *question, struct op_scopes *scopes)
{
	const struct op_blob *blob = question->blob;
	size_t middle = op_vector_count_up_to(&blob->pcs, pc, question->pc);
	struct op_scopes of_poll;

	for (size_t i = middle - OP_MIN(middle, NEIGHBOURS);
	     i < OP_MIN(middle + NEIGHBOURS, blob->pcs.count); i++) {
		const struct op_described_pc *poll = &blob->pcs.items[i];

		if (is_poll(question, poll->pc) &&
		    op_decode_scopes(question->layout, blob, poll, &of_poll) &&
		    of_poll.count > scopes->count && is_in_loop_of(question, poll->pc))
			*scopes = of_poll;
	}
}

/* The last one that both have may be at different bytecodes. It keeps the one that it has. */
static void keep_common(struct op_scopes *scopes, const struct op_scopes *other)
{
	size_t count = 1;

	while (count < OP_MIN(scopes->count, other->count) &&
	       scopes->items[count - 1].bci == other->items[count - 1].bci &&
	       scopes->items[count].method == other->items[count].method)
		count++;
	scopes->count = count;
}

static void find_enclosing(struct question *question, struct op_scopes *scopes)
{
	const struct op_described_pc *next = next_marker(question);
	const struct op_described_pc *previous = previous_marker(question);
	struct op_scopes before;

	if ((!next && !previous) ||
	    !op_decode_scopes(question->layout, question->blob, next ?: previous, scopes))
		return;
	if (next && previous &&
	    op_decode_scopes(question->layout, question->blob, previous, &before))
		keep_common(scopes, &before);
	else
		scopes->count = 1;
}

void op_find_scopes(const struct op_hotspot_layout *layout, const struct op_blob *blob, uint64_t pc,
		    struct op_scopes *scopes)
{
	struct question question = { layout, blob, op_vm_code_text(&blob->code), pc };
	size_t before = op_vector_count_up_to(&blob->pcs, pc, pc);

	scopes->count = 1;
	scopes->items[0] = (struct op_scope){ blob->method, OP_ENTRY_BCI };

	/* Each description then holds for the instructions up to its address. */
	if (layout->describes_all_instructions) {
		if (before < blob->pcs.count)
			op_decode_scopes(layout, blob, &blob->pcs.items[before], scopes);
		return;
	}
	find_enclosing(&question, scopes);
	try_loops(&question, scopes);
}
