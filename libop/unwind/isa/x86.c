/* x86-64 and i386, by the opcode maps in appendix A of Intel's manual, volume 2. */
#include "libop/unwind/isa/effects.h"
#include "libop/unwind/isa/x86_shape.h"

/* Registers as instructions number them. DWARF does the same for i386, but not for x86-64. */
enum { AX, CX, DX, BX, SP, BP, SI, DI };

static const uint8_t dwarf_numbers_64[16] = {
	0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15
};

/* The opcode extensions of group 1, and bits 5 to 3 of the opcodes below 0x40. */
enum { ADD = 0, SUB = 5, XOR = 6, CMP = 7 };

enum { LONGEST_INSTRUCTION = 15 };

struct x86 {
	struct op_decoded_instruction *instruction;
	struct op_x86_shape shape;
	int word_size;
	bool moves_words; /* its operands have the size of an address */
	int64_t immediate;
	uint8_t next_byte; /* after the instruction */

	/* From the ModRM byte. The operand is a register, or the memory at base + displacement. */
	unsigned extension;
	unsigned reg;
	bool is_in_memory;
	unsigned base;
	int64_t displacement;
};

static unsigned dwarf_number(const struct x86 *x86, unsigned number)
{
	return x86->word_size == 8 ? dwarf_numbers_64[number] : number;
}

static unsigned extended_register(const struct x86 *x86, unsigned low_bits, unsigned rex_bit)
{
	return dwarf_number(x86, (low_bits & 7) | (x86->shape.rex & rex_bit ? 8 : 0));
}

static int64_t take_signed(struct op_cursor *bytes, size_t size)
{
	return size ? (int64_t)op_sign_extend(op_cursor_fixed(bytes, size), 8 * (unsigned)size) : 0;
}

static void read_modrm(struct x86 *x86, struct op_cursor bytes)
{
	enum { NO_DISPLACEMENT, BYTE_DISPLACEMENT, LONG_DISPLACEMENT, REGISTER };
	enum { HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };
	uint8_t modrm = (uint8_t)op_cursor_fixed(&bytes, 1);
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;
	bool has_index = false;

	x86->extension = op_x86_extension(modrm);
	x86->reg = extended_register(x86, x86->extension, OP_REX_R);
	x86->is_in_memory = mode != REGISTER;
	if (x86->is_in_memory && base == HAS_SIB) {
		uint8_t sib = (uint8_t)op_cursor_fixed(&bytes, 1);

		base = sib & 7;
		has_index = op_field(sib, 5, 3) != NO_INDEX || (x86->shape.rex & OP_REX_X);
	}
	x86->base = extended_register(x86, base, OP_REX_B);
	if (has_index || (mode == NO_DISPLACEMENT && base == NO_BASE))
		x86->base = OP_UNKNOWN;
	if (mode == BYTE_DISPLACEMENT || mode == LONG_DISPLACEMENT)
		x86->displacement = take_signed(&bytes, mode == BYTE_DISPLACEMENT ? 1 : 4);
}

/* Without a REX prefix, the byte registers 4 to 7 are the second bytes of registers 0 to 3. */
static void clobber(const struct x86 *x86, unsigned number, bool is_byte)
{
	for (unsigned high = SP; is_byte && !x86->shape.rex && high <= DI; high++) {
		if (number == dwarf_number(x86, high)) {
			number = dwarf_number(x86, high - SP);
			break;
		}
	}
	op_add_clobber(x86->instruction, number);
}

static void clobber_operand(const struct x86 *x86, bool is_byte)
{
	if (!x86->is_in_memory)
		clobber(x86, x86->base, is_byte);
}

static void move_stack_pointer(const struct x86 *x86, int64_t bytes)
{
	op_add_set(x86->instruction, dwarf_number(x86, SP), dwarf_number(x86, SP), bytes);
}

static void push(const struct x86 *x86, unsigned operand)
{
	op_add_transfer(x86->instruction, false, operand, dwarf_number(x86, SP), -x86->word_size);
	move_stack_pointer(x86, -x86->word_size);
}

static void pop(const struct x86 *x86, unsigned operand)
{
	op_add_transfer(x86->instruction, true, operand, dwarf_number(x86, SP), 0);
	if (operand != dwarf_number(x86, SP))
		move_stack_pointer(x86, x86->word_size);
}

static void read_operand(const struct x86 *x86, unsigned into)
{
	if (x86->is_in_memory)
		op_add_transfer(x86->instruction, true, into, x86->base, x86->displacement);
	else
		op_add_set(x86->instruction, into, x86->base, 0);
}

static void write_operand(const struct x86 *x86, unsigned from)
{
	if (x86->is_in_memory)
		op_add_transfer(x86->instruction, false, from, x86->base, x86->displacement);
	else
		op_add_set(x86->instruction, x86->base, from, 0);
}

/* The opcodes below 0x40: eight operations, each with six forms of operands. */
static void decode_arithmetic(const struct x86 *x86)
{
	enum { IS_NOT_BYTE = 1, WRITES_REG = 2, WITH_ACCUMULATOR = 4, FORMS = 6 };
	unsigned operation = x86->shape.opcode >> 3;
	unsigned form = x86->shape.opcode & 7;
	bool is_byte = !(form & IS_NOT_BYTE);
	bool has_two_registers = !is_byte && !x86->is_in_memory;
	unsigned written = form & WRITES_REG ? x86->reg : x86->base;
	unsigned other = form & WRITES_REG ? x86->base : x86->reg;

	if (operation == CMP || form >= FORMS)
		return;
	if (form & WITH_ACCUMULATOR)
		clobber(x86, dwarf_number(x86, AX), false);
	else if (has_two_registers && operation == XOR && written == other)
		op_add_set(x86->instruction, written, OP_ZERO, 0);
	else if (has_two_registers && x86->moves_words && (operation == ADD || operation == SUB))
		op_add_sum(x86->instruction, written, written, operation == SUB, other);
	else if (form & WRITES_REG)
		clobber(x86, x86->reg, is_byte);
	else
		clobber_operand(x86, is_byte);
}

static void decode_group_1(const struct x86 *x86)
{
	bool is_byte = !(x86->shape.opcode & 1);

	if (x86->extension == CMP || x86->is_in_memory)
		return;
	if (!is_byte && x86->moves_words && (x86->extension == ADD || x86->extension == SUB))
		op_add_set(x86->instruction, x86->base, x86->base,
			   x86->extension == ADD ? x86->immediate : -x86->immediate);
	else
		clobber_operand(x86, is_byte);
}

static void decode_group_5(const struct x86 *x86)
{
	enum { CALL = 2, FAR_CALL, JUMP, FAR_JUMP, PUSH, INVALID };

	switch (x86->extension) {
	case CALL:
		x86->instruction->flow = OP_FLOW_INDIRECT_CALL;
		break;
	case JUMP:
		x86->instruction->flow = OP_FLOW_INDIRECT_JUMP;
		break;
	case PUSH:
		read_operand(x86, OP_TEMPORARY);
		push(x86, OP_TEMPORARY);
		break;
	case FAR_CALL:
	case FAR_JUMP:
	case INVALID:
		x86->instruction->flow = OP_FLOW_TRAP;
		break;
	default:
		clobber_operand(x86, false);
	}
}

/* 32-bit code calls the next instruction, which pops the return address or adds to it. */
static bool only_reads_own_address(const struct x86 *x86)
{
	return !x86->immediate &&
	       ((x86->next_byte >= 0x58 && x86->next_byte <= 0x5f) || x86->next_byte == 0x81);
}

/* Returns false for an instruction of another kind, as do the next two. */
static bool decode_flow(const struct x86 *x86)
{
	enum { LINUX_INTERRUPT = 0x80 };
	struct op_decoded_instruction *instruction = x86->instruction;
	uint64_t target = instruction->next + (uint64_t)x86->immediate;

	switch (x86->shape.opcode) {
	case 0x70 ... 0x7f: /* jcc */
	case 0xe0 ... 0xe3: /* loop */
		op_set_flow(instruction, OP_FLOW_BRANCH, target);
		return true;
	case 0xe9: /* jmp */
	case 0xeb:
		op_set_flow(instruction, OP_FLOW_JUMP, target);
		return true;
	case 0xe8: /* call */
		if (only_reads_own_address(x86))
			push(x86, OP_UNKNOWN);
		else
			op_set_flow(instruction, OP_FLOW_CALL, target);
		return true;
	case 0xc2: /* ret */
	case 0xc3:
		pop(x86, OP_DESTINATION);
		instruction->flow = OP_FLOW_RETURN;
		instruction->popped_arguments = (uint16_t)x86->immediate;
		return true;
	case 0xcd: /* int */
		instruction->flow = (uint8_t)x86->immediate == LINUX_INTERRUPT ?
					    OP_FLOW_SYSTEM_CALL :
					    OP_FLOW_TRAP;
		return true;
	case 0xca ... 0xcc: /* far ret, int3 */
	case 0xcf: /* iret */
	case 0xf4: /* hlt */
		instruction->flow = OP_FLOW_TRAP;
		instruction->is_padding = x86->shape.opcode == 0xcc;
		return true;
	case 0xff:
		decode_group_5(x86);
		return true;
	default:
		return false;
	}
}

static bool decode_stack_operation(const struct x86 *x86)
{
	unsigned frame_pointer = dwarf_number(x86, BP);

	switch (x86->shape.opcode) {
	case 0x50 ... 0x57:
		push(x86, extended_register(x86, x86->shape.opcode, OP_REX_B));
		return true;
	case 0x58 ... 0x5f:
		pop(x86, extended_register(x86, x86->shape.opcode, OP_REX_B));
		return true;
	case 0x60: /* pusha */
		for (unsigned number = AX; number <= DI; number++)
			push(x86, number);
		return true;
	case 0x61: /* popa */
		for (unsigned count = 0; count <= DI; count++)
			pop(x86, DI - count == SP ? OP_TEMPORARY : DI - count);
		return true;
	case 0x68: /* push of a constant */
	case 0x6a:
		op_add_set(x86->instruction, OP_TEMPORARY, OP_ZERO, x86->immediate);
		push(x86, OP_TEMPORARY);
		return true;
	case 0x8f: /* pop */
		pop(x86, OP_TEMPORARY);
		write_operand(x86, OP_TEMPORARY);
		return true;
	case 0x9c: /* pushf */
		push(x86, OP_UNKNOWN);
		return true;
	case 0x9d: /* popf */
		pop(x86, OP_TEMPORARY);
		return true;
	case 0xc8: /* enter */
		push(x86, frame_pointer);
		op_add_set(x86->instruction, frame_pointer, dwarf_number(x86, SP), 0);
		move_stack_pointer(x86, -(int64_t)(uint16_t)x86->immediate);
		return true;
	case 0xc9: /* leave */
		op_add_set(x86->instruction, dwarf_number(x86, SP), frame_pointer, 0);
		pop(x86, frame_pointer);
		return true;
	default:
		return false;
	}
}

static bool decode_move(const struct x86 *x86)
{
	struct op_decoded_instruction *instruction = x86->instruction;
	unsigned in_opcode = extended_register(x86, x86->shape.opcode, OP_REX_B);

	switch (x86->shape.opcode) {
	case 0x89:
		write_operand(x86, x86->moves_words ? x86->reg : OP_UNKNOWN);
		return true;
	case 0x8b:
		if (x86->moves_words)
			read_operand(x86, x86->reg);
		else
			op_add_clobber(instruction, x86->reg);
		return true;
	case 0x8d: /* lea, which 32-bit code also uses as a long nop */
		op_add_set(instruction, x86->reg, x86->moves_words ? x86->base : OP_UNKNOWN,
			   x86->displacement);
		instruction->is_padding = x86->reg == x86->base && !x86->displacement;
		return true;
	case 0xb0: /* mov to al, taken to follow the clearing of eax, as before a system call */
	case 0xb8 ... 0xbf:
		op_add_set(instruction, in_opcode, OP_ZERO, x86->immediate);
		return true;
	case 0xc7:
		op_add_set(instruction, OP_TEMPORARY, OP_ZERO, x86->immediate);
		write_operand(x86, OP_TEMPORARY);
		return true;
	default:
		return false;
	}
}

static void decode_clobbers(const struct x86 *x86)
{
	enum { FIRST_THAT_WRITES = 2, FIRST_THAT_MULTIPLIES = 4 };
	uint8_t opcode = x86->shape.opcode;
	unsigned in_opcode = extended_register(x86, opcode, OP_REX_B);
	bool is_byte = !(opcode & 1);

	switch (opcode) {
	case 0x40 ... 0x4f: /* inc and dec of 32-bit code */
	case 0xb1 ... 0xb7: /* mov of a byte */
		clobber(x86, in_opcode, opcode > 0x4f);
		break;
	case 0x63: /* movsxd */
	case 0x69: /* imul */
	case 0x6b:
	case 0x8a: /* mov of a byte */
		clobber(x86, x86->reg, is_byte);
		break;
	case 0x86: /* xchg */
	case 0x87:
		clobber(x86, x86->reg, is_byte);
		clobber_operand(x86, is_byte);
		break;
	case 0x90 ... 0x97: /* nop, xchg */
		x86->instruction->is_padding = in_opcode == dwarf_number(x86, AX);
		if (x86->instruction->is_padding)
			break;
		clobber(x86, in_opcode, false);
		clobber(x86, dwarf_number(x86, AX), false);
		break;
	case 0x88: /* mov of a byte */
	case 0xc6:
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd3:
	case 0xfe: /* inc, dec */
		clobber_operand(x86, is_byte);
		break;
	case 0xf6 ... 0xf7: /* group 3 */
		if (x86->extension >= FIRST_THAT_MULTIPLIES) {
			clobber(x86, dwarf_number(x86, AX), false);
			clobber(x86, dwarf_number(x86, DX), false);
		} else if (x86->extension >= FIRST_THAT_WRITES) {
			clobber_operand(x86, is_byte);
		}
		break;
	default:
		break;
	}
}

static void decode_plain(const struct x86 *x86)
{
	uint8_t opcode = x86->shape.opcode;

	if (opcode < 0x40)
		decode_arithmetic(x86);
	else if (opcode >= 0x80 && opcode <= 0x83)
		decode_group_1(x86);
	else if (!decode_move(x86) && !decode_flow(x86) && !decode_stack_operation(x86))
		decode_clobbers(x86);
}

static void decode_after_0f(const struct x86 *x86)
{
	struct op_decoded_instruction *instruction = x86->instruction;

	switch (x86->shape.opcode) {
	case 0x05: /* syscall */
	case 0x34: /* sysenter */
		instruction->flow = OP_FLOW_SYSTEM_CALL;
		break;
	case 0x0b: /* ud2, ud1, ud0 */
	case 0xb9:
	case 0xff:
		instruction->flow = OP_FLOW_TRAP;
		break;
	case 0x1f: /* nop */
		instruction->is_padding = true;
		break;
	case 0x80 ... 0x8f: /* jcc */
		op_set_flow(instruction, OP_FLOW_BRANCH,
			    instruction->next + (uint64_t)x86->immediate);
		break;
	case 0x40 ... 0x4f: /* cmov */
	case 0xaf: /* imul */
	case 0xb6 ... 0xb8: /* movzx, popcnt */
	case 0xbc ... 0xbf: /* bsf, bsr, movsx */
		clobber(x86, x86->reg, false);
		break;
	case 0x90 ... 0x9f: /* setcc */
		clobber_operand(x86, true);
		break;
	default:
		break;
	}
}

static bool decode(enum op_x86_mode mode, struct op_cursor bytes, uint64_t address,
		   struct op_decoded_instruction *instruction)
{
	struct x86 x86 = { .instruction = instruction, .word_size = mode == OP_X86_64 ? 8 : 4 };
	const struct op_x86_shape *shape = &x86.shape;

	if (!op_x86_find_shape(mode, bytes.at, OP_MIN(bytes.left, LONGEST_INSTRUCTION), &x86.shape))
		return false;

	struct op_cursor immediate = op_cursor_over(
		bytes.at + shape->length - shape->immediate_size, shape->immediate_size);

	instruction->next = address + shape->length;
	x86.immediate = take_signed(&immediate, shape->immediate_size);
	x86.next_byte = bytes.left > shape->length ? bytes.at[shape->length] : 0;
	x86.moves_words = mode == OP_X86_64 ? shape->rex & OP_REX_W : !shape->has_short_operand;
	if (shape->modrm_at)
		read_modrm(&x86, op_cursor_over(bytes.at + shape->modrm_at,
						shape->length - shape->modrm_at));

	/* Two zeros would be an addition, but in practice they fill the space between sections. */
	if (shape->modrm_at == 1 && !bytes.at[0] && !bytes.at[1])
		return false;
	if (shape->has_plain_opcode)
		decode_plain(&x86);
	else if (shape->has_0f_opcode)
		decode_after_0f(&x86);
	return true;
}

bool op_decode_x86_64(struct op_cursor bytes, uint64_t address,
		      struct op_decoded_instruction *instruction)
{
	return decode(OP_X86_64, bytes, address, instruction);
}

bool op_decode_i386(struct op_cursor bytes, uint64_t address,
		    struct op_decoded_instruction *instruction)
{
	return decode(OP_X86_32, bytes, address, instruction);
}
