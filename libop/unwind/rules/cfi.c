#include "libop/unwind/rules/cfi.h"

#include <dwarf.h>

enum { MAX_REMEMBERED = 8, OPCODE_BITS = 0xc0, OPERAND_BITS = 0x3f };

/* These say whether arm64's return address is signed. Its signature is masked either way. */
enum { NEGATE_RA_STATE_WITH_PC = 0x2c, NEGATE_RA_STATE = 0x2d };

struct machine {
	const struct op_eh_frame *table;
	const struct op_fde *fde;
	struct op_cursor code;
	uint64_t location;
	struct op_unwind_row *row;
	struct op_unwind_row initial;
	size_t remembered_count;
	struct op_unwind_row *remembered;

	/* The last rule for the CFA that was no expression. Some instructions change half of it. */
	uint64_t cfa_register;
	int64_t cfa_offset;

	bool has_restored;
};

static struct op_rule make_rule(struct machine *machine, enum op_rule_kind kind, uint64_t base,
				int64_t value)
{
	if (value != (int32_t)value)
		op_cursor_fail(&machine->code);
	return (struct op_rule){ .kind = (uint8_t)kind,
				 .base = (uint8_t)base,
				 .value = (int32_t)value };
}

static struct op_rule register_plus(struct machine *machine, uint64_t number, int64_t offset)
{
	return make_rule(machine, OP_RULE_IS_OFFSET,
			 number < OP_UNWIND_REGISTERS ? number : OP_NO_REGISTER, offset);
}

/* NULL for a register that is not followed. */
static struct op_rule *rule_for(const struct machine *machine, struct op_unwind_row *row,
				uint64_t number)
{
	if (number == machine->fde->return_register)
		return &row->step.return_address;
	return number < OP_UNWIND_REGISTERS ? &row->registers[number] : NULL;
}

static void set_rule(struct machine *machine, uint64_t number, struct op_rule rule)
{
	struct op_rule *place = rule_for(machine, machine->row, number);

	if (place)
		*place = rule;
}

static void save_at(struct machine *machine, uint64_t number, int64_t offset)
{
	set_rule(machine, number, make_rule(machine, OP_RULE_AT_OFFSET, OP_CFA, offset));
}

static void restore_rule(struct machine *machine, uint64_t number)
{
	const struct op_rule *initial = rule_for(machine, &machine->initial, number);

	machine->has_restored = true;
	if (initial)
		set_rule(machine, number, *initial);
}

static int64_t take_scaled(struct machine *machine, bool is_signed)
{
	uint64_t factor = is_signed ? (uint64_t)op_cursor_sleb128(&machine->code) :
				      op_cursor_varint(&machine->code);

	return (int64_t)(factor * (uint64_t)machine->fde->data_alignment);
}

static struct op_rule take_expression(struct machine *machine, enum op_rule_kind kind)
{
	int64_t position = machine->code.at - machine->table->bytes.items;

	op_cursor_bytes(&machine->code);
	return make_rule(machine, kind, machine->table->section, position);
}

/* The instructions that start with a register. False for any other. */
static bool run_register_rule(struct machine *machine, uint8_t opcode)
{
	struct op_cursor before = machine->code;
	uint64_t number = op_cursor_varint(&machine->code);

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		save_at(machine, number, take_scaled(machine, opcode == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_rule(machine, number,
			 make_rule(machine, OP_RULE_IS_OFFSET, OP_CFA,
				   take_scaled(machine, opcode == DW_CFA_val_offset_sf)));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(machine, number);
		return true;
	case DW_CFA_undefined:
		set_rule(machine, number, (struct op_rule){ .kind = OP_RULE_UNDEFINED });
		return true;
	case DW_CFA_same_value:
		set_rule(machine, number, (struct op_rule){ .kind = OP_RULE_SAME });
		return true;
	case DW_CFA_register:
		set_rule(machine, number,
			 register_plus(machine, op_cursor_varint(&machine->code), 0));
		return true;
	case DW_CFA_expression:
		set_rule(machine, number, take_expression(machine, OP_RULE_AT_EXPRESSION));
		return true;
	case DW_CFA_val_expression:
		set_rule(machine, number, take_expression(machine, OP_RULE_IS_EXPRESSION));
		return true;
	default:
		machine->code = before;
		return false;
	}
}

/* The instructions about the frame's address. False for any other. */
static bool run_frame_rule(struct machine *machine, uint8_t opcode)
{
	struct op_rule *cfa = &machine->row->step.cfa;

	if (cfa->kind == OP_RULE_IS_OFFSET) {
		machine->cfa_register = cfa->base;
		machine->cfa_offset = cfa->value;
	}
	if (opcode == DW_CFA_def_cfa_expression) {
		*cfa = take_expression(machine, OP_RULE_IS_EXPRESSION);
		return true;
	}
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register)
		machine->cfa_register = op_cursor_varint(&machine->code);
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		machine->cfa_offset = (int64_t)op_cursor_varint(&machine->code);
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		machine->cfa_offset = take_scaled(machine, true);
	else if (opcode != DW_CFA_def_cfa_register)
		return false;

	/* After an expression, libgcc lets a new register bring the old offset back. */
	if (cfa->kind != OP_RULE_IS_EXPRESSION ||
	    (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf))
		*cfa = register_plus(machine, machine->cfa_register, machine->cfa_offset);
	return true;
}

static void run_extended(struct machine *machine, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_nop:
	case NEGATE_RA_STATE:
	case NEGATE_RA_STATE_WITH_PC:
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
		machine->has_restored = true;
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
			save_at(machine, operand, take_scaled(machine, false));
		else if ((opcode & OPCODE_BITS) == DW_CFA_restore)
			restore_rule(machine, operand);
		else
			run_extended(machine, opcode);
	}
	return !machine->code.failed;
}

static bool run_fde(struct machine *machine, uint64_t address)
{
	struct op_unwind_row remembered[MAX_REMEMBERED];
	bool is_understood;

	*machine->row = (struct op_unwind_row){ 0 };
	machine->remembered = remembered;
	machine->location = machine->fde->start;
	is_understood = run(machine, machine->fde->common_instructions, address);
	machine->initial = *machine->row;
	is_understood = is_understood && run(machine, machine->fde->instructions, address);
	machine->remembered = NULL;
	return is_understood;
}

/*
 * On arm64 a PLT stub pushes two registers before it enters glibc's lazy binding, whose CFI leaves
 * them out of its frame. We recognize that function by its link register, which is saved above
 * the CFA.
 */
static void add_words_pushed_by_plt(const struct op_unwind_arch *arch, struct op_unwind_row *row)
{
	const struct op_rule *returns = &row->step.return_address;

	if (arch == &op_unwind_arch_arm64 && returns->kind == OP_RULE_AT_OFFSET &&
	    returns->value == arch->word_size)
		row->registers[arch->stack_pointer] = op_rule_is(OP_CFA, 2 * arch->word_size);
}

bool op_cfi_find_row(const struct op_unwind_arch *arch, const struct op_eh_frame *table,
		     const struct op_fde *fde, uint64_t address, struct op_unwind_row *row)
{
	struct machine machine = { .table = table, .fde = fde, .row = row };
	struct op_step *step = &row->step;

	if (!run_fde(&machine, address))
		return false;
	if (step->return_address.kind == OP_RULE_UNDEFINED) {
		*row = (struct op_unwind_row){ .step.kind = OP_FRAME_ROOT };
		return true;
	}
	if (step->return_address.kind == OP_RULE_SAME)
		step->return_address = register_plus(&machine, fde->return_register, 0);
	step->kind = fde->is_signal_frame ? OP_FRAME_TRAMPOLINE : OP_FRAME_ORDINARY;
	if (!fde->is_signal_frame)
		add_words_pushed_by_plt(arch, row);

	/* With a link register, compilers set the frame pointer without basing the CFA on it. */
	step->keeps_frame_record =
		op_row_saves_frame_record(arch, row) &&
		(op_has_link_register(arch) ||
		 (step->cfa.kind == OP_RULE_IS_OFFSET && step->cfa.base == arch->frame_pointer));
	return true;
}

bool op_cfi_omits_epilogues(const struct op_eh_frame *table, const struct op_fde *fde)
{
	struct op_unwind_row row;
	struct machine machine = { .table = table, .fde = fde, .row = &row };

	run_fde(&machine, UINT64_MAX);
	return !machine.has_restored && machine.cfa_offset;
}
