/*
 * Call-frame information: the rules that give a caller's registers at one address. The work and
 * the memory are bounded whatever the input, because the collector runs this on anyone's files.
 */
#ifndef LIBOP_UNWIND_CFI_H
#define LIBOP_UNWIND_CFI_H

#include "libop/image/elf/eh_frame.h"

/* DWARF's numbers: enough for the general registers of x86-64 and arm64. */
enum { OP_UNWIND_REGISTERS = 32 };

enum op_rule_kind {
	OP_RULE_SAME = 0,
	OP_RULE_UNDEFINED,
	OP_RULE_AT_OFFSET, /* saved at the frame's address plus value */
	OP_RULE_IS_OFFSET, /* is that address; for the frame itself, a register plus value */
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
	struct op_rule frame;
	struct op_rule registers[OP_UNWIND_REGISTERS];
	bool is_outermost; /* the return address is undefined */
};

/* False if the instructions are damaged, or beyond us. */
bool op_cfi_find_row(const struct op_eh_frame *table, const struct op_fde *fde, uint64_t address,
		     struct op_cfi_row *row);

#endif
