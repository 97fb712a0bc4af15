/*
 * A row says, for one address, how to find the canonical frame address (CFA) and the caller's
 * registers. The CFA is the caller's stack pointer, unless that has a rule of its own. The terms
 * are those of DWARF's call frame information (CFI), but every source of rules gives its answer as
 * a row.
 */
#ifndef LIBOP_UNWIND_RULES_ROW_H
#define LIBOP_UNWIND_RULES_ROW_H

#include "libop/unwind/arch/arch.h"

enum op_rule_kind {
	OP_RULE_SAME = 0,
	OP_RULE_UNDEFINED,
	OP_RULE_AT_OFFSET, /* saved at the base plus value */
	OP_RULE_IS_OFFSET, /* is the base plus value */
	OP_RULE_AT_EXPRESSION, /* value is where the expression's length stands in its section */
	OP_RULE_IS_EXPRESSION,
};

/* A rule's base is a register's number, or this for the canonical frame address. */
enum { OP_CFA = OP_UNWIND_REGISTERS };

struct op_rule {
	uint8_t kind;
	uint8_t base; /* a register or OP_CFA; for an expression, an op_cfi_section */
	uint16_t number; /* of the register that the rule is for, in a list of rules */
	int32_t value;
};

enum op_frame_kind {
	OP_FRAME_UNDESCRIBED,
	OP_FRAME_PENDING, /* the answer takes code that has not been read yet */
	OP_FRAME_ROOT, /* it has no caller */

	/* These have rules. */
	OP_FRAME_ORDINARY,
	OP_FRAME_TRAMPOLINE, /* a signal handler returns to it, and it resumes the interrupted code
			      */
	OP_FRAME_INJECTED, /* a signal handler has made the interrupted code call it */
	OP_FRAME_SWITCHING, /* it may have moved to another stack, and the rules are then wrong */
	OP_FRAME_LEAVING, /* the same, but its frame pointer does not lead back either */
	OP_FRAME_PLACEHOLDER, /* it stands for frames that are on another stack */
};

enum op_trust {
	OP_EXACT,
	OP_LIKELY, /* right unless the code is unusual, so the caller is checked */
	OP_DOUBTFUL, /* it rests on an assumption that ordinary code breaks at times */
};

/* How to get from a frame to its caller: all of a row but the rules for the other registers. */
struct op_step {
	uint8_t kind;
	uint8_t trust;
	uint8_t keeps_frame_record;
	uint8_t is_at_entry; /* of its file, which makes it a root if the process began there */

	/* These are for the table that holds the step. */
	uint32_t first_rule;
	uint32_t rule_count;

	/*
	 * Most steps only load 64-bit registers from just below a CFA that is a register plus an
	 * offset. This is how many bytes below, or 0 for any other step.
	 */
	uint16_t plain_size;

	/*
	 * The step restores only the frame pointer and the return address, from the frame record.
	 */
	uint16_t is_only_record;

	struct op_rule return_address;
	struct op_rule cfa;
	int32_t cfa_addend; /* is added to a CFA that is loaded from the stack */
};

struct op_code_range {
	uint64_t start;
	uint64_t end;
};

static inline bool op_code_range_includes(struct op_code_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* All zeros is a frame that is not described. */
struct op_unwind_row {
	struct op_step step;
	struct op_rule registers[OP_UNWIND_REGISTERS];
};

static inline bool op_step_has_rules(const struct op_step *step)
{
	return step->kind >= OP_FRAME_ORDINARY;
}

static inline struct op_rule op_rule_at(unsigned base, int32_t offset)
{
	return (struct op_rule){ .kind = OP_RULE_AT_OFFSET,
				 .base = (uint8_t)base,
				 .value = offset };
}

static inline struct op_rule op_rule_is(unsigned base, int32_t offset)
{
	return (struct op_rule){ .kind = OP_RULE_IS_OFFSET,
				 .base = (uint8_t)base,
				 .value = offset };
}

static inline bool op_rules_are_equal(struct op_rule a, struct op_rule b)
{
	return a.kind == b.kind && a.base == b.base && a.value == b.value;
}

static inline struct op_rule op_cfa_at_entry(const struct op_unwind_arch *arch)
{
	return op_rule_is(arch->stack_pointer, op_has_link_register(arch) ? 0 : arch->word_size);
}

/* Whether the stack pointer is where it was at the function's first instruction. */
static inline bool op_row_is_frameless(const struct op_unwind_arch *arch,
				       const struct op_unwind_row *row)
{
	return op_rules_are_equal(row->step.cfa, op_cfa_at_entry(arch));
}

/* The row at a function's first instruction. */
static inline void op_row_at_entry(const struct op_unwind_arch *arch, struct op_unwind_row *row)
{
	bool has_link = op_has_link_register(arch);

	*row = (struct op_unwind_row){ .step.kind = OP_FRAME_ORDINARY };
	row->step.cfa = op_cfa_at_entry(arch);
	row->step.return_address = has_link ? op_rule_is(arch->link_register, 0) :
					      op_rule_at(OP_CFA, -arch->word_size);
}

/* Whether the frame pointer is saved right below the return address. */
static inline bool op_row_saves_frame_record(const struct op_unwind_arch *arch,
					     const struct op_unwind_row *row)
{
	const struct op_rule *saved = &row->registers[arch->frame_pointer];
	const struct op_rule *returns = &row->step.return_address;

	return arch->has_frame_records && saved->kind == OP_RULE_AT_OFFSET &&
	       returns->kind == OP_RULE_AT_OFFSET && saved->base == returns->base &&
	       (int64_t)saved->value + arch->word_size == returns->value;
}

#endif
