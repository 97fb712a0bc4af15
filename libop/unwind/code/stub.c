/* A stub has no frame of its own, but with lazy binding it pushes words for the dynamic loader. */
#include "libop/unwind/code/frames.h"

enum { X86_STUB_SIZE = 16, X86_JUMP_SIZE = 6, LARGEST_ARM_FIRST_STUB = 32 };

static bool starts_with_push(struct op_text *text, uint64_t address)
{
	struct op_cursor bytes = op_text_at(text, address);
	uint64_t opcode = op_cursor_fixed(&bytes, 2);

	/*
	 * The encodings of a push from an absolute or rip-relative address, and from one based on
	 * %ebx.
	 */
	return opcode == 0x35ff || opcode == 0xb3ff;
}

/* Until it is bound, a stub's jump leads to its own next instruction, and from there to PLT0. */
static bool describe_x86_stub(struct op_text *text, uint64_t first, uint64_t address,
			      struct op_unwind_row *row)
{
	uint64_t start = address - (address - first) % X86_STUB_SIZE;

	if (!op_follow_from_start(text, (struct op_way_in){ start, start + X86_JUMP_SIZE }, address,
				  false, row))
		return false;
	if (starts_with_push(text, start))
		row->step.cfa.value += text->arch->word_size;
	return true;
}

static bool describe_arm_stub(struct op_text *text, uint64_t first, uint64_t address,
			      struct op_unwind_row *row)
{
	return address - first < LARGEST_ARM_FIRST_STUB &&
	       op_follow_from_start(text, (struct op_way_in){ .start = first }, address, false,
				    row);
}

void op_describe_stub(struct op_text *text, uint64_t first, uint64_t address,
		      struct op_unwind_row *row)
{
	if (!(op_has_link_register(text->arch) ? describe_arm_stub(text, first, address, row) :
						 describe_x86_stub(text, first, address, row)))
		op_row_at_entry(text->arch, row);
	row->step.trust = OP_LIKELY;
}
