/* 32-bit ARM, with both the ARM and Thumb instruction sets. Detours for Thumb need Thumb-2. */
#include "daemon/trigger/arch/arch.h"

#ifdef OP_ARCH_ARM
#include <elf.h>

#include "daemon/trigger/arch/arm_common.h"
#include "libutil/file.h"

enum { CALL_NUMBER = 7, SP = 13, LINK = 14, PC = 15, STATUS = 16 };
enum { THUMB = 1, THUMB_STATUS = 0x20, UNCONDITIONAL = 15, ALWAYS = 14 };

/* A detour holds the instruction, an "ldr pc", the address to resume at, and perhaps a literal. */
enum { LITERAL_AT = 12 };
#define ARM_JUMP 0xe51ff004U
#define THUMB_JUMP 0xf8dff000U
#define THUMB_NOP 0xbf00U
#define THUMB_LOAD_LITERAL 0xf8df0000U
#define ADDS_OFFSET 0x00800000U

const struct op_arch op_arch = {
	.machine = EM_ARM,
	.mode_bit = THUMB,
	.system_call = { { 0x00, 0x00, 0x00, 0xef }, 4 },
	.pc = PC,
	.sp = SP,
	.link = LINK,
	.call_number = CALL_NUMBER,
	.current_call = CALL_NUMBER,
	.call_arguments = { 0, 1, 2, 3, 4, 5 },
};

unsigned long op_arch_pc(const struct op_registers *registers)
{
	return registers->words[PC] | (registers->words[STATUS] & THUMB_STATUS ? THUMB : 0);
}

void op_arch_set_pc(struct op_registers *registers, unsigned long address)
{
	registers->words[PC] = address & ~THUMB;
	registers->words[STATUS] &= ~THUMB_STATUS;
	if (address & THUMB)
		registers->words[STATUS] |= THUMB_STATUS;
}

/* The undefined instructions that the kernel turns into SIGTRAP. */
struct op_code op_arch_breakpoint(unsigned long address)
{
	if (address & THUMB)
		return (struct op_code){ { 0x01, 0xde }, 2 };
	return (struct op_code){ { 0xf0, 0x01, 0xf0, 0xe7 }, 4 };
}

size_t op_arch_length(const struct op_instruction *instruction)
{
	return (instruction->address & THUMB) && instruction->bytes[1] < 0xe8 ? 2 : 4;
}

/* A 32-bit Thumb instruction gets its first halfword in the high bits, as in Arm's manual. */
static uint32_t encoding_of(const struct op_instruction *instruction)
{
	uint32_t word = op_arm_word(instruction);

	if (!(instruction->address & THUMB))
		return word;
	return op_arch_length(instruction) == 2 ? word & 0xffff : word << 16 | word >> 16;
}

/* Returns the value that the instruction sees when it reads the pc. */
static unsigned long visible_pc(const struct op_instruction *instruction)
{
	return (instruction->address & ~THUMB) + (instruction->address & THUMB ? 4 : 8);
}

struct emulation {
	uint32_t word;
	unsigned long *registers;
	unsigned long pc; /* from visible_pc */
	unsigned long next;
};

static void call(struct emulation *state, unsigned long target)
{
	state->registers[LINK] = state->next;
	state->next = target;
}

static void set_register(struct emulation *state, unsigned number, unsigned long value)
{
	if (number == PC)
		state->next = value | (state->next & THUMB);
	else
		state->registers[number] = value;
}

static bool holds(const struct emulation *state, unsigned condition)
{
	return op_arm_condition_holds(condition, state->registers[STATUS]);
}

static bool emulate_short_thumb(struct emulation *state)
{
	uint32_t word = state->word;
	unsigned long *registers = state->registers;
	unsigned destination = op_field(word, 7, 7) << 3 | op_field(word, 2, 0);
	unsigned long source = registers[op_field(word, 6, 3)];
	bool uses_pc = op_field(word, 6, 3) == PC || destination == PC;

	if ((word & 0xf800) == 0xa000) { /* adr */
		registers[op_field(word, 10, 8)] = (state->pc & ~3UL) + op_field(word, 7, 0) * 4;
	} else if ((word & 0xff00) == 0x4400 && uses_pc) { /* add */
		set_register(state, destination, registers[destination] + source);
	} else if ((word & 0xff00) == 0x4600 && uses_pc) { /* mov */
		set_register(state, destination, source);
	} else if ((word & 0xff87) == 0x4700) { /* bx */
		state->next = source;
	} else if ((word & 0xff87) == 0x4780) { /* blx */
		call(state, source);
	} else if ((word & 0xf500) == 0xb100) { /* cbz, cbnz */
		if ((registers[op_field(word, 2, 0)] != 0) == op_field(word, 11, 11))
			set_register(state, PC,
				     state->pc + op_field(word, 9, 9) * 64 +
					     op_field(word, 7, 3) * 2);
	} else if ((word & 0xf000) == 0xd000 && op_field(word, 11, 8) < ALWAYS) { /* b<cond> */
		if (holds(state, op_field(word, 11, 8)))
			set_register(state, PC, state->pc + op_signed_bits(word, 7, 0) * 2);
	} else if ((word & 0xf800) == 0xe000) { /* b */
		set_register(state, PC, state->pc + op_signed_bits(word, 10, 0) * 2);
	} else if ((word & 0xff00) == 0xbf00 && op_field(word, 3, 0)) { /* it */
		registers[STATUS] |= op_field(word, 7, 2) << 10 | op_field(word, 1, 0) << 25;
	} else {
		return false;
	}
	return true;
}

static bool emulate_long_thumb_branch(struct emulation *state)
{
	uint32_t word = state->word;
	unsigned long sign = op_signed_bits(word, 26, 26);
	uint32_t j1 = op_field(word, 13, 13);
	uint32_t j2 = op_field(word, 11, 11);
	unsigned long base = state->pc + op_field(word, 10, 0) * 2;
	unsigned long target = base + (sign << 24 | (~(j1 ^ sign) & 1) << 23 |
				       (~(j2 ^ sign) & 1) << 22 | op_field(word, 25, 16) << 12);

	switch (word & 0x5000) {
	case 0x1000: /* b */
		set_register(state, PC, target);
		return true;
	case 0x5000: /* bl */
		call(state, target | THUMB);
		return true;
	case 0x4000: /* blx */
		call(state, target & ~3UL);
		return true;
	default: /* b<cond>, or no branch at all */
		if (op_field(word, 25, 22) >= ALWAYS)
			return false;
		target = base + (sign << 20 | j2 << 19 | j1 << 18 | op_field(word, 21, 16) << 12);
		if (holds(state, op_field(word, 25, 22)))
			set_register(state, PC, target);
		return true;
	}
}

static bool emulate_long_thumb(struct emulation *state)
{
	uint32_t word = state->word;
	unsigned long offset =
		op_field(word, 26, 26) << 11 | op_field(word, 14, 12) << 8 | op_field(word, 7, 0);

	if ((word & 0xf8008000) == 0xf0008000)
		return emulate_long_thumb_branch(state);
	if ((word & 0xfbff8000) == 0xf2af0000) /* adr, backward */
		offset = -offset;
	else if ((word & 0xfbff8000) != 0xf20f0000) /* adr, forward */
		return false;
	set_register(state, op_field(word, 11, 8), (state->pc & ~3UL) + offset);
	return true;
}

static bool emulate_arm(struct emulation *state, int memory_fd)
{
	uint32_t word = state->word;
	unsigned destination = op_field(word, 15, 12);
	unsigned long operand = state->registers[op_field(word, 3, 0)];
	unsigned long target = state->pc + op_signed_bits(word, 23, 0) * 4;

	if (op_field(word, 31, 28) == UNCONDITIONAL) {
		if ((word & 0x0e000000) != 0x0a000000)
			return false;
		call(state, (target + op_field(word, 24, 24) * 2) | THUMB); /* blx */
	} else if (!holds(state, op_field(word, 31, 28))) {
		return true;
	} else if ((word & 0x0f000000) == 0x0a000000) { /* b */
		state->next = target;
	} else if ((word & 0x0f000000) == 0x0b000000) { /* bl */
		call(state, target);
	} else if ((word & 0x0ffffff0) == 0x012fff30) { /* blx */
		call(state, operand);
	} else if ((word & 0x0fff0fff) == 0x01a0000f) { /* mov rd, pc */
		set_register(state, destination, state->pc);
	} else if ((word & 0x0ff00fff) == 0x0080000f) { /* add rd, rn, pc */
		set_register(state, destination,
			     state->registers[op_field(word, 19, 16)] + state->pc);
	} else if ((word & 0x0fff0070) == 0x008f0000) { /* add rd, pc, rm, lsl #n */
		set_register(state, destination, state->pc + (operand << op_field(word, 11, 7)));
	} else if ((word & 0x0fff0000) == 0x028f0000) { /* adr, forward */
		set_register(state, destination, state->pc + op_rotated_immediate(word));
	} else if ((word & 0x0fff0000) == 0x024f0000) { /* adr, backward */
		set_register(state, destination, state->pc - op_rotated_immediate(word));
	} else if ((word & 0x0fff0070) == 0x079f0000) { /* ldr rd, [pc, rm, lsl #n] */
		if (op_read_at(memory_fd, &target, sizeof(target),
			       state->pc + (operand << op_field(word, 11, 7))) < 0)
			return false;
		set_register(state, destination, target);
	} else {
		return false;
	}
	return true;
}

bool op_arch_emulate(const struct op_instruction *instruction, int memory_fd,
		     struct op_registers *registers)
{
	size_t length = op_arch_length(instruction);
	struct op_registers changed = *registers;
	struct emulation state = { .word = encoding_of(instruction),
				   .registers = changed.words,
				   .pc = visible_pc(instruction),
				   .next = instruction->address + length };
	bool is_done;

	changed.words[PC] = state.pc;
	if (instruction->address & THUMB)
		is_done = length == 2 ? emulate_short_thumb(&state) : emulate_long_thumb(&state);
	else
		is_done = emulate_arm(&state, memory_fd);
	if (!is_done)
		return false;
	op_arch_set_pc(&changed, state.next);
	*registers = changed;
	return true;
}

/* The pc-relative literal loads, with the mask of each one's offset field and its unit in bytes. */
static const struct literal_load {
	bool is_thumb;
	uint32_t mask;
	uint32_t value;
	uint32_t offset_mask;
	unsigned unit;
} literal_loads[] = {
	{ true, 0xfe1f0000, 0xf81f0000, 0xfff, 1 }, /* ldr, and its narrow forms */
	{ true, 0xff7f0000, 0xe95f0000, 0xff, 4 }, /* ldrd */
	{ true, 0xff3f0e00, 0xed1f0a00, 0xff, 4 }, /* vldr */
	{ false, 0x0f3f0000, 0x051f0000, 0xfff, 1 }, /* ldr, ldrb */
	{ false, 0x0f3f0e00, 0x0d1f0a00, 0xff, 4 }, /* vldr */
};

static const struct literal_load *find_literal_load(uint32_t word, bool is_thumb)
{
	for (size_t i = 0; i < OP_COUNT_OF(literal_loads); i++) {
		const struct literal_load *load = &literal_loads[i];

		if (load->is_thumb == is_thumb && (word & load->mask) == load->value)
			return load;
	}
	return NULL;
}

/*
 * Whether an instruction that is neither emulated nor a literal load may read the pc. If in doubt,
 * the answer is yes.
 */
static bool may_read_pc(uint32_t word, bool is_thumb)
{
	bool has_pc_as_base = op_field(word, 19, 16) == PC;
	unsigned class = op_field(word, 27, 25);

	if (is_thumb) /* table branches, and loads for coprocessors */
		return has_pc_as_base && (word & 0xea000000) == 0xe8000000;
	if ((word & 0x0ffffff0) == 0x012fff10) /* bx */
		return op_field(word, 3, 0) == PC;
	if ((word & 0x0fb00000) == 0x03000000 || class == 7) /* movw, movt; floating point */
		return false;
	if (class == 3 && op_field(word, 4, 4)) /* media instructions */
		return false;
	if (class == 4 && !op_field(word, 20, 20) && op_field(word, PC, PC)) /* push {pc} */
		return true;
	return has_pc_as_base || ((class == 0 || class == 3) && op_field(word, 3, 0) == PC);
}

static void put_instruction(struct op_buffer *code, uint32_t word, bool is_thumb)
{
	if (is_thumb && word <= 0xffff)
		word = word << 16 | THUMB_NOP;
	op_buffer_put_fixed(code, is_thumb ? word << 16 | word >> 16 : word, 4);
}

bool op_arch_detour(const struct op_instruction *instruction, int memory_fd, unsigned long place,
		    struct op_buffer *code)
{
	bool is_thumb = instruction->address & THUMB;
	uint32_t word = encoding_of(instruction);
	unsigned long literal = 0;

	(void)place;
	if (is_thumb && (word & 0xfffff800) == 0x4800)
		word = THUMB_LOAD_LITERAL | op_field(word, 10, 8) << 12 | op_field(word, 7, 0) * 4;

	const struct literal_load *load = find_literal_load(word, is_thumb);

	if (load) {
		unsigned long offset = (word & load->offset_mask) * load->unit;

		literal =
			(visible_pc(instruction) & ~3UL) + (word & ADDS_OFFSET ? offset : -offset);
		word &= ~load->offset_mask;
		word |= ADDS_OFFSET | (LITERAL_AT - (is_thumb ? 4 : 8)) / load->unit;
	} else if (may_read_pc(word, is_thumb)) {
		return false;
	}
	put_instruction(code, word, is_thumb);
	put_instruction(code, is_thumb ? THUMB_JUMP : ARM_JUMP, is_thumb);
	op_buffer_put_fixed(code, instruction->address + op_arch_length(instruction), 4);
	return !load || op_arm_put_literal(code, memory_fd, literal);
}
#endif
