/*
 * The interpreter of call frame information (CFI). It runs the instructions of a function's frame
 * description entry (FDE), after those of its common information entry (CIE), and gives the row for
 * one address: rules for the canonical frame address (CFA) and for the caller's registers. Work and
 * memory are bounded whatever the input, because the collector runs this on anyone's files.
 */
#ifndef LIBOP_UNWIND_CFI_H
#define LIBOP_UNWIND_CFI_H

#include "libop/image/elf/eh_frame.h"
#include "libop/unwind/arch/arch.h"

enum op_rule_kind {
	OP_RULE_SAME = 0,
	OP_RULE_UNDEFINED,
	OP_RULE_AT_OFFSET, /* saved at the CFA plus value */
	OP_RULE_IS_OFFSET, /* is the CFA plus value; for the CFA itself, a register plus value */
	OP_RULE_IN_REGISTER,
	OP_RULE_AT_EXPRESSION, /* value is where the expression's length stands in .eh_frame */
	OP_RULE_IS_EXPRESSION,
};

struct op_rule {
	uint16_t kind;
	uint16_t number; /* of the register */
	int32_t value;
};

struct op_cfi_row {
	struct op_rule cfa;
	struct op_rule registers[OP_UNWIND_REGISTERS];
	bool is_outermost; /* the return address is undefined */
};

/* False if the instructions are damaged, or use an operation that is not supported. */
bool op_cfi_find_row(const struct op_eh_frame *table, const struct op_fde *fde, uint64_t address,
		     struct op_cfi_row *row);

#endif
