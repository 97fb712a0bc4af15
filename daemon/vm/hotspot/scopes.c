#include "daemon/vm/hotspot/scopes.h"

#include "daemon/vm/hotspot/methods.h"
#include "daemon/vm/outlook.h"
#include "libop/unwind/code/search.h"

/* In instructions. */
enum { LONGEST_PATH_TO_TRAP = 16, LONGEST_PATH_AHEAD = 200, LAST_BRANCHES = 4, LONGEST_LOOP = 600 };

/* In bytes. */
enum { LONGEST_PATH_BACK = 2048 };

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
		struct op_cursor stream = op_buffer_cursor(&blob->scopes);
		struct op_cursor metadata = op_buffer_cursor(&blob->metadata);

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

struct lookup {
	const struct op_hotspot_layout *layout;
	const struct op_blob *blob;
	struct op_text text;
	uint64_t pc;
};

/* A poll is "test %eax,(REGISTER)". */
static bool is_poll(struct lookup *lookup, uint64_t address)
{
	enum { REX_B = 0x41, TEST = 0x85, MODE_AND_REGISTER = 0xb8 };
	struct op_cursor bytes = op_text_at(&lookup->text, address);
	uint64_t opcode = op_cursor_fixed(&bytes, 1);

	opcode = opcode == REX_B ? op_cursor_fixed(&bytes, 1) : opcode;
	return opcode == TEST && !(op_cursor_fixed(&bytes, 1) & MODE_AND_REGISTER) && !bytes.failed;
}

/* What describes this instruction, or NULL. */
static const struct op_described_pc *own_description(
	struct lookup *lookup, uint64_t address, const struct op_decoded_instruction *instruction)
{
	if (op_is_call(instruction))
		return op_described_pc_at(lookup->blob, instruction->next);
	return is_poll(lookup, address) ? op_described_pc_at(lookup->blob, address) : NULL;
}

/*
 * A failed check branches straight to a call, such as an uncommon trap, whose PcDesc describes the
 * check.
 */
static const struct op_described_pc *trap_at(struct lookup *lookup, uint64_t address)
{
	struct op_decoded_instruction instruction;

	for (int count = 0;
	     count < LONGEST_PATH_TO_TRAP && op_text_decode(&lookup->text, address, &instruction);
	     count++) {
		if (op_is_call(&instruction))
			return op_described_pc_at(lookup->blob, instruction.next);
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

/* A marker is a PcDesc that tells which methods a nearby instruction is in. */
static const struct op_described_pc *marker_at(struct lookup *lookup, uint64_t address,
					       const struct op_decoded_instruction *instruction)
{
	if (is_forward_branch(address, instruction))
		return trap_at(lookup, instruction->target);
	return own_description(lookup, address, instruction);
}

static const struct op_described_pc *next_marker(struct lookup *lookup)
{
	struct op_decoded_instruction instruction;
	uint64_t address = lookup->pc;

	for (int count = 0;
	     count < LONGEST_PATH_AHEAD && op_text_decode(&lookup->text, address, &instruction);
	     count++) {
		const struct op_described_pc *marker = marker_at(lookup, address, &instruction);

		if (marker || (!op_falls_through(&instruction) && instruction.flow != OP_FLOW_JUMP))
			return marker;
		address = instruction.flow == OP_FLOW_JUMP ? instruction.target : instruction.next;
	}
	return NULL;
}

/* Decodes from the last address that is known to start an instruction. */
static const struct op_described_pc *previous_marker(struct lookup *lookup)
{
	const struct op_blob *blob = lookup->blob;
	size_t count = op_vector_count_up_to(&blob->pcs, pc, lookup->pc);
	const struct op_described_pc *marker = count ? &blob->pcs.items[count - 1] : NULL;
	struct op_decoded_instruction instruction;
	uint64_t address = marker ? marker->pc : blob->code.start;
	uint64_t targets[LAST_BRANCHES];
	size_t branches = 0;

	if (lookup->pc - address > LONGEST_PATH_BACK)
		return NULL;
	for (; address < lookup->pc; address = instruction.next) {
		if (!op_text_decode(&lookup->text, address, &instruction))
			return NULL;
		if (is_forward_branch(address, &instruction))
			targets[branches++ % LAST_BRANCHES] = instruction.target;

		/*
		 * Control does not flow on from here, so start again. A short jump into a loop is
		 * an exception.
		 */
		if (!op_falls_through(&instruction) &&
		    (instruction.flow != OP_FLOW_JUMP || instruction.target < address ||
		     instruction.target > lookup->pc + LONGEST_PATH_BACK)) {
			marker = NULL;
			branches = 0;
		}
	}
	for (size_t back = 1; back <= OP_MIN(branches, LAST_BRANCHES); back++) {
		const struct op_described_pc *trap =
			trap_at(lookup, targets[(branches - back) % LAST_BRANCHES]);

		if (trap)
			return trap;
	}
	return address == lookup->pc ? marker : NULL;
}

/* Whether the instruction lies among those of the shortest cycle through the poll. */
static bool is_in_loop_of(struct lookup *lookup, uint64_t poll)
{
	auto_search struct op_search search = { .text = &lookup->text };
	auto_vector struct op_addresses cycle = { 0 };
	const struct op_decoded_instruction *instruction = &search.instruction;
	bool has_lower = false;
	bool has_higher = false;

	lookup->text.effort_left = LONGEST_LOOP;
	op_search_begin(&search, poll);

	/* Do not follow the code past calls. A loop with a call has descriptions of its own. */
	while (!cycle.count && search.visited < search.nodes.count && op_search_next(&search)) {
		if ((op_falls_through(instruction) && instruction->next == poll) ||
		    (op_jumps_to_target(instruction) && instruction->target == poll))
			op_search_trace_back(&search, &cycle);
	}
	op_each (address, &cycle) {
		enum { NEAR = 32 };

		has_lower |= lookup->pc - *address < NEAR;
		has_higher |= *address - lookup->pc < NEAR;
	}
	return has_lower && has_higher;
}

/*
 * A loop's safepoint poll belongs to the method that has the loop. Choose the most deeply inlined
 * one.
 */
static void try_loops(struct lookup *lookup, struct op_scopes *scopes)
{
	const struct op_blob *blob = lookup->blob;
	size_t middle = op_vector_count_up_to(&blob->pcs, pc, lookup->pc);
	struct op_scopes of_poll;

	for (size_t i = middle - OP_MIN(middle, NEIGHBOURS);
	     i < OP_MIN(middle + NEIGHBOURS, blob->pcs.count); i++) {
		const struct op_described_pc *poll = &blob->pcs.items[i];

		if (is_poll(lookup, poll->pc) &&
		    op_decode_scopes(lookup->layout, blob, poll, &of_poll) &&
		    of_poll.count > scopes->count && is_in_loop_of(lookup, poll->pc))
			*scopes = of_poll;
	}
}

/*
 * Keeps the outer scopes that both lists share. The last of them keeps its own bci, even if the
 * other list has a different one.
 */
static void keep_common(struct op_scopes *scopes, const struct op_scopes *other)
{
	size_t count = 1;

	while (count < OP_MIN(scopes->count, other->count) &&
	       scopes->items[count - 1].bci == other->items[count - 1].bci &&
	       scopes->items[count].method == other->items[count].method)
		count++;
	scopes->count = count;
}

static void find_enclosing(struct lookup *lookup, struct op_scopes *scopes)
{
	const struct op_described_pc *next = next_marker(lookup);
	const struct op_described_pc *previous = previous_marker(lookup);
	struct op_scopes before;

	if ((!next && !previous) ||
	    !op_decode_scopes(lookup->layout, lookup->blob, next ?: previous, scopes))
		return;
	if (next && previous && op_decode_scopes(lookup->layout, lookup->blob, previous, &before))
		keep_common(scopes, &before);
	else
		scopes->count = 1;
}

void op_find_scopes(const struct op_hotspot_layout *layout, const struct op_blob *blob, uint64_t pc,
		    struct op_scopes *scopes)
{
	struct lookup lookup = { layout, blob, op_vm_code_text(&blob->code), pc };
	size_t before = op_vector_count_up_to(&blob->pcs, pc, pc);

	scopes->count = 1;
	scopes->items[0] = (struct op_scope){ blob->method, OP_ENTRY_BCI };

	/* Each description then holds for the instructions up to its address. */
	if (layout->describes_all_instructions) {
		if (before < blob->pcs.count)
			op_decode_scopes(layout, blob, &blob->pcs.items[before], scopes);
		return;
	}
	find_enclosing(&lookup, scopes);
	try_loops(&lookup, scopes);
}
