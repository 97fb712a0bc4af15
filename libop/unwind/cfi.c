#include "libop/unwind/cfi.h"

#include <dwarf.h>

enum {
	MAX_REMEMBERED = 8,
	OPCODE_BITS = 0xc0,
	OPERAND_BITS = 0x3f,
	NEGATE_RETURN_ADDRESS_STATE = 0x2d
};

struct machine {
	const struct op_eh_frame *table;
	const struct op_fde *fde;
	struct op_cursor code;
	uint64_t location;
	struct op_cfi_row *row;
	struct op_cfi_row initial;
	size_t remembered_count;
	struct op_cfi_row *remembered;
};

static struct op_rule make_rule(struct machine *machine, enum op_rule_kind kind, uint64_t number,
				int64_t value)
{
	if (value != (int32_t)value)
		op_cursor_fail(&machine->code);
	return (struct op_rule){ (uint16_t)kind, (uint16_t)OP_MIN(number, UINT16_MAX),
				 (int32_t)value };
}

static void set_rule(struct machine *machine, uint64_t number, enum op_rule_kind kind,
		     int64_t value)
{
	if (number == machine->fde->return_register)
		machine->row->is_outermost = kind == OP_RULE_UNDEFINED;
	if (number < OP_UNWIND_REGISTERS)
		machine->row->registers[number] = make_rule(machine, kind, number, value);
}

static void restore_rule(struct machine *machine, uint64_t number)
{
	struct op_rule rule = number < OP_UNWIND_REGISTERS ? machine->initial.registers[number] :
							     (struct op_rule){ 0 };

	set_rule(machine, number, rule.kind, rule.value);
}

static int64_t take_scaled(struct machine *machine, bool is_signed)
{
	uint64_t factor = is_signed ? (uint64_t)op_cursor_sleb128(&machine->code) :
				      op_cursor_varint(&machine->code);

	return (int64_t)(factor * (uint64_t)machine->fde->data_alignment);
}

static int64_t take_expression(struct machine *machine)
{
	int64_t position = machine->code.at - machine->table->bytes.items;

	op_cursor_bytes(&machine->code);
	return position;
}

/* The instructions that start with a register. False for any other. */
static bool run_register_rule(struct machine *machine, uint8_t opcode)
{
	struct op_cursor before = machine->code;
	uint64_t number = op_cursor_varint(&machine->code);

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_rule(machine, number, OP_RULE_AT_OFFSET,
			 take_scaled(machine, opcode == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_rule(machine, number, OP_RULE_IS_OFFSET,
			 take_scaled(machine, opcode == DW_CFA_val_offset_sf));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(machine, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		set_rule(machine, number,
			 opcode == DW_CFA_undefined ? OP_RULE_UNDEFINED : OP_RULE_SAME, 0);
		return true;
	case DW_CFA_register:
		set_rule(machine, number, OP_RULE_IN_REGISTER,
			 op_cursor_below(&machine->code, INT32_MAX));
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		set_rule(machine, number,
			 opcode == DW_CFA_expression ? OP_RULE_AT_EXPRESSION :
						       OP_RULE_IS_EXPRESSION,
			 take_expression(machine));
		return true;
	default:
		machine->code = before;
		return false;
	}
}

/* The instructions about the frame's address. False for any other. */
static bool run_frame_rule(struct machine *machine, uint8_t opcode)
{
	struct op_rule *frame = &machine->row->cfa;
	uint64_t number = frame->number;
	int64_t offset = frame->value;

	if (opcode == DW_CFA_def_cfa_expression) {
		*frame = make_rule(machine, OP_RULE_IS_EXPRESSION, 0, take_expression(machine));
		return true;
	}
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register)
		number = op_cursor_varint(&machine->code);
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		offset = (int64_t)op_cursor_varint(&machine->code);
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		offset = take_scaled(machine, true);
	else if (opcode != DW_CFA_def_cfa_register)
		return false;

	/* Changing half of a rule that was an expression leaves the other half unknown. */
	bool is_whole = frame->kind == OP_RULE_IS_OFFSET || opcode == DW_CFA_def_cfa ||
			opcode == DW_CFA_def_cfa_sf;

	*frame = make_rule(machine, is_whole ? OP_RULE_IS_OFFSET : OP_RULE_UNDEFINED, number,
			   offset);
	return true;
}

static void run_extended(struct machine *machine, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_nop:
	case NEGATE_RETURN_ADDRESS_STATE:
		break;
	case DW_CFA_GNU_args_size:
		op_cursor_varint(&machine->code);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		machine->location +=
			machine->fde->code_alignment *
			op_eh_frame_take_fixed(machine->table, &machine->code,
					       1U << (opcode - DW_CFA_advance_loc1), false);
		break;
	case DW_CFA_remember_state:
		if (machine->remembered_count == MAX_REMEMBERED)
			op_cursor_fail(&machine->code);
		else
			machine->remembered[machine->remembered_count++] = *machine->row;
		break;
	case DW_CFA_restore_state:
		if (machine->remembered_count == 0)
			op_cursor_fail(&machine->code);
		else
			*machine->row = machine->remembered[--machine->remembered_count];
		break;
	default:
		if (!run_frame_rule(machine, opcode) && !run_register_rule(machine, opcode))
			op_cursor_fail(&machine->code);
	}
}

static bool run(struct machine *machine, struct op_cursor code, uint64_t address)
{
	for (machine->code = code; machine->code.left && machine->location <= address;) {
		uint8_t opcode = (uint8_t)op_cursor_fixed(&machine->code, 1);
		uint8_t operand = opcode & OPERAND_BITS;

		if ((opcode & OPCODE_BITS) == DW_CFA_advance_loc)
			machine->location += operand * machine->fde->code_alignment;
		else if ((opcode & OPCODE_BITS) == DW_CFA_offset)
			set_rule(machine, operand, OP_RULE_AT_OFFSET, take_scaled(machine, false));
		else if ((opcode & OPCODE_BITS) == DW_CFA_restore)
			restore_rule(machine, operand);
		else
			run_extended(machine, opcode);
	}
	return !machine->code.failed;
}

bool op_cfi_find_row(const struct op_eh_frame *table, const struct op_fde *fde, uint64_t address,
		     struct op_cfi_row *row)
{
	struct op_cfi_row remembered[MAX_REMEMBERED];
	struct machine machine = { .table = table,
				   .fde = fde,
				   .location = fde->start,
				   .row = row,
				   .remembered = remembered };

	*row = (struct op_cfi_row){ 0 };
	if (!run(&machine, fde->common_instructions, address))
		return false;
	machine.initial = *row;
	return run(&machine, fde->instructions, address);
}
