#include "libop/unwind/code/starts.h"

#include "libop/unwind/code/frames.h"

/* The calls and branches that tell a block's labels apart are looked for within this margin. */
enum { BLOCK_SIZE = 16 * 1024, MARGIN = 8 * 1024, BLOCKS_SEARCHED = 4 };
enum { SWEPT_SIZE = BLOCK_SIZE + 2 * MARGIN, LONGEST_PROLOGUE = 4 };

/* What is known of each byte. */
enum {
	IS_DATA = 1,
	IS_CALLED = 2,
	IS_BRANCHED_TO = 4,
	IS_INSTRUCTION = 8,
	FOLLOWS_END = 16, /* of the flow of control, or of code */
	FOLLOWS_CALL = 32, /* which may never return */
	FOLLOWS_PADDING = 64,
};

struct sweep {
	struct op_text *text;
	uint64_t first;
	uint64_t mode; /* the Thumb bit, or 0 */
	uint8_t marks[SWEPT_SIZE];
};

void op_starts_deinit(struct op_starts *starts)
{
	op_each (block, &starts->blocks)
		op_vector_deinit(&block->labels);
	op_table_deinit(&starts->blocks);
}

static void mark(struct sweep *sweep, uint64_t address, unsigned flags)
{
	if (address - sweep->first < SWEPT_SIZE)
		sweep->marks[address - sweep->first] |= (uint8_t)flags;
}

static void mark_targets(struct sweep *sweep, const struct op_decoded_instruction *instruction)
{
	const struct op_unwind_arch *arch = sweep->text->arch;
	uint64_t target = op_plain_address(arch, instruction->target);

	for (unsigned i = 0; i < instruction->literal_size; i++)
		mark(sweep, instruction->literal + i, IS_DATA);
	if (instruction->flow == OP_FLOW_CALL &&
	    (instruction->target & arch->thumb_bit) == sweep->mode)
		mark(sweep, target, IS_CALLED);
	else if (op_jumps_to_target(instruction))
		mark(sweep, target, IS_BRANCHED_TO);
}

static unsigned what_follows(const struct op_decoded_instruction *instruction)
{
	if (op_is_call(instruction))
		return FOLLOWS_CALL;
	return op_falls_through(instruction) ? 0 : FOLLOWS_END;
}

/* Decoding may begin in the middle of an instruction, but soon resynchronizes. */
static void decode_all(struct sweep *sweep, uint64_t entry)
{
	const struct op_unwind_arch *arch = sweep->text->arch;
	uint64_t smallest = sweep->mode || !arch->thumb_bit ? arch->instruction_alignment : 4;
	uint64_t plain_entry = (entry & arch->thumb_bit) == sweep->mode ? entry - sweep->mode : 0;
	struct op_decoded_instruction instruction;
	unsigned before = 0;

	for (uint64_t at = sweep->first | sweep->mode; at - sweep->first < SWEPT_SIZE;) {
		uint64_t plain = op_plain_address(arch, at);

		if (sweep->marks[plain - sweep->first] & IS_DATA ||
		    !op_text_decode(sweep->text, at, &instruction)) {
			at = (plain | sweep->mode) + smallest;
			before = FOLLOWS_END;
			continue;
		}
		at = instruction.next;

		/* The entry point is an instruction, even if the decoding is out of step there. */
		if (plain < plain_entry && plain_entry < op_plain_address(arch, at)) {
			at = plain_entry | sweep->mode;
			continue;
		}
		if (instruction.is_padding) {
			mark(sweep, plain, IS_INSTRUCTION);
			before |= what_follows(&instruction) | FOLLOWS_PADDING;
			continue;
		}
		mark(sweep, plain, IS_INSTRUCTION | before);
		mark_targets(sweep, &instruction);
		before = what_follows(&instruction);
	}
}

static bool saves_register(const struct op_unwind_arch *arch, const struct op_effect *effect)
{
	if (effect->kind != OP_EFFECT_STORE || effect->operand >= OP_UNWIND_REGISTERS)
		return false;

	/* On i386 a push is as likely to be an argument, unless it is that of the frame pointer. */
	if (arch == &op_unwind_arch_i386)
		return effect->operand == arch->frame_pointer;
	return effect->operand == arch->link_register || arch->callee_saved >> effect->operand & 1;
}

static bool has_prologue(struct sweep *sweep, uint64_t address)
{
	const struct op_unwind_arch *arch = sweep->text->arch;
	struct op_decoded_instruction instruction;
	unsigned within = LONGEST_PROLOGUE;
	bool has_lowered_stack = false;

	while (within-- && op_text_decode(sweep->text, address, &instruction) &&
	       instruction.flow == OP_FLOW_NEXT) {
		bool saves = false;

		/* On arm64, clang makes room in one instruction, and saves in the next. */
		has_lowered_stack &= op_has_link_register(arch);
		for (size_t i = 0; i < instruction.effect_count; i++) {
			const struct op_effect *effect = &instruction.effects[i];

			saves |= saves_register(arch, effect);
			has_lowered_stack |= effect->kind == OP_EFFECT_SET && effect->offset < 0 &&
					     effect->operand == arch->stack_pointer;
		}
		if (saves && has_lowered_stack)
			return true;
		address = instruction.next;
	}
	return false;
}

/* Right after a call, what looks like a prologue may be pushing the arguments of the next. */
static bool returns_without_frame(struct sweep *sweep, uint64_t address)
{
	struct op_unwind_row row;

	return op_has_link_register(sweep->text->arch) ||
	       (op_follow_to_return(sweep->text, address, false, &row) &&
		op_row_is_frameless(sweep->text->arch, &row));
}

/* False if the address is neither a start nor a label. */
static bool classify_label(struct sweep *sweep, unsigned marks, struct op_label *label)
{
	bool is_apart = marks & FOLLOWS_END || (marks & FOLLOWS_CALL && marks & FOLLOWS_PADDING);

	if (!(marks & IS_INSTRUCTION) || !(marks & (FOLLOWS_END | FOLLOWS_CALL | IS_CALLED)))
		return false;

	/* Data that is taken for a call can point into the middle of a function. */
	if (marks & IS_CALLED) {
		label->starts_function = marks & (FOLLOWS_END | FOLLOWS_CALL | FOLLOWS_PADDING) ||
					 has_prologue(sweep, label->address);
		return true;
	}

	bool saves = has_prologue(sweep, label->address);

	/* A prologue that is branched to follows a tail call, or a test for an early return. */
	label->starts_function = saves && !(marks & IS_BRANCHED_TO) &&
				 (is_apart || returns_without_frame(sweep, label->address));
	return saves || (is_apart && !(marks & IS_BRANCHED_TO));
}

static void sweep_block(const struct op_starts *starts, struct op_text *text,
			struct op_swept_block *block)
{
	auto_free struct sweep *sweep = op_new(struct sweep);
	int64_t effort_left = text->effort_left;

	/* A sweep serves many lookups, so it is not charged to the one that caused it. */
	op_text_allow_effort(text);
	sweep->text = text;
	sweep->mode = block->key & text->arch->thumb_bit;
	sweep->first = block->key - sweep->mode - MARGIN;
	decode_all(sweep, starts->entry);
	if ((starts->entry & text->arch->thumb_bit) == sweep->mode)
		mark(sweep, starts->entry - sweep->mode, IS_INSTRUCTION | IS_CALLED | FOLLOWS_END);
	for (size_t at = MARGIN; at < MARGIN + BLOCK_SIZE; at++) {
		struct op_label label = { .address = (sweep->first + at) | sweep->mode };

		if (classify_label(sweep, sweep->marks[at], &label))
			op_vector_push(&block->labels, label);
	}
	text->effort_left = effort_left;
}

/* NULL if some of its code has yet to be read. */
static const struct op_swept_block *get_block(struct op_starts *starts, struct op_text *text,
					      uint64_t key)
{
	struct op_swept_block *known = op_table_find(&starts->blocks, &key);
	struct op_swept_block block = { .key = key };
	size_t misses = text->misses;

	if (known)
		return known;
	for (uint64_t into = 0; into <= SWEPT_SIZE; into += MARGIN)
		op_text_at(text, key - MARGIN + into);
	if (text->misses == misses)
		sweep_block(starts, text, &block);
	if (text->misses != misses) {
		op_vector_deinit(&block.labels);
		return NULL;
	}
	starts->size += sizeof(block) + block.labels.capacity * sizeof(*block.labels.items);
	known = op_table_get(&starts->blocks, &key);
	*known = block;
	return known;
}

struct op_starts_before op_starts_find(struct op_starts *starts, struct op_text *text,
				       uint64_t address)
{
	uint64_t key = (address - address % BLOCK_SIZE) | (address & text->arch->thumb_bit);
	struct op_starts_before found = { 0 };

	for (int i = 0; i < BLOCKS_SEARCHED; i++, key -= BLOCK_SIZE) {
		const struct op_swept_block *block = get_block(starts, text, key);

		if (!block)
			break;
		for (size_t left = op_vector_count_up_to(&block->labels, address, address); left;) {
			const struct op_label *label = &block->labels.items[--left];

			if (label->starts_function) {
				found.function = label->address;
				return found;
			}
			if (found.label_count < OP_MOST_LABELS)
				found.labels[found.label_count++] = label->address;
		}
	}
	return found;
}
