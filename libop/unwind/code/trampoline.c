#include "libop/unwind/code/frames.h"

static void describe_context(const struct op_unwind_arch *arch, int32_t offset,
			     struct op_unwind_row *row)
{
	*row = (struct op_unwind_row){ .step.kind = OP_FRAME_TRAMPOLINE };
	for (size_t i = 0; i < arch->signal_context.count; i++, offset += arch->word_size) {
		unsigned number = arch->signal_context.numbers[i];
		struct op_rule saved = op_rule_at(arch->stack_pointer, offset);

		if (number == OP_PC)
			row->step.return_address = saved;
		else if (number == arch->stack_pointer)
			row->step.cfa = saved;
		else if (number != OP_NO_REGISTER)
			row->registers[number] = saved;
	}
}

static bool is_at(struct op_text *text, uint64_t address, const struct op_signal_trampoline *kind)
{
	struct op_cursor bytes = op_text_at(text, address);

	return bytes.left >= kind->size && memcmp(bytes.at, kind->code, kind->size) == 0;
}

bool op_match_signal_trampoline(struct op_text *text, uint64_t address, bool was_called,
				struct op_unwind_row *row)
{
	enum { LONGEST_TRAMPOLINE = 9 };
	const struct op_unwind_arch *arch = text->arch;
	size_t farthest = was_called ? 0 : LONGEST_TRAMPOLINE;

	address = op_plain_address(arch, address);
	for (size_t into = 0; into <= farthest; into += arch->instruction_alignment) {
		for (const struct op_signal_trampoline *kind = arch->trampolines; kind->code;
		     kind++) {
			if (into > kind->size || !is_at(text, address - into, kind))
				continue;
			describe_context(arch, kind->context_offset, row);

			/*
			 * Just past its end, the thread is either in the system call or at the
			 * start of the next function.
			 */
			if (into == kind->size)
				row->step.trust = OP_DOUBTFUL;
			return true;
		}
	}
	return false;
}
