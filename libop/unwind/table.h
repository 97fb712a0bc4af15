/*
 * The unwind table of one image: for each offset, the step that leads from a frame there to its
 * caller. Steps are found in the CFI on demand, and cached. A table is for one thread.
 */
#ifndef LIBOP_UNWIND_TABLE_H
#define LIBOP_UNWIND_TABLE_H

#include "libop/unwind/cfi.h"

enum op_step_kind {
	OP_STEP_RULES, /* the CFI has a row for the offset */
	OP_STEP_ROOT, /* the CFI says that there is no caller */
	OP_STEP_NEAR_ENTRY, /* there is no CFI, but this is the code at the file's entry point */
	OP_STEP_STUB, /* a PLT stub without CFI: it has no frame */
	OP_STEP_MAYBE_FRAMELESS, /* arm64's vDSO has no CFI, and mostly needs no frame */
	OP_STEP_SIGNAL_RETURN, /* arm64's signal trampoline, which has no CFI either */
	OP_STEP_UNDESCRIBED, /* any other code without CFI */
	OP_STEP_DAMAGED,
};

/* How to get from a frame to its caller. For OP_STEP_RULES, it is a compact row of the CFI. */
struct op_step {
	uint8_t kind;
	uint8_t is_signal_frame;
	uint8_t return_register;
	uint8_t rule_count;
	uint32_t first_rule;
	struct op_rule cfa;
};

struct op_unwind_table;

/* Reads what it needs, so fd may be closed afterwards. NULL if it is not an ELF file. */
struct op_unwind_table *op_unwind_table_load(int fd);
void op_unwind_table_destroy(struct op_unwind_table *table);

/* Roughly, in bytes. */
size_t op_unwind_table_size(const struct op_unwind_table *table);

/* A step and its rules are valid until the next step is asked for. */
const struct op_step *op_unwind_table_step(struct op_unwind_table *table, uint64_t offset);
const struct op_rule *op_unwind_table_rules(const struct op_unwind_table *table,
					    const struct op_step *step);

/* False only if the CFI puts the two offsets in different functions. */
bool op_unwind_table_same_function(const struct op_unwind_table *table, uint64_t first,
				   uint64_t second);

struct op_cursor op_unwind_table_expression(const struct op_unwind_table *table,
					    const struct op_rule *rule);

#endif
