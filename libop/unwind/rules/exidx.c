#include "libop/unwind/rules/exidx.h"

#include "libop/image/elf/elf_memory.h"
#include "libop/unwind/isa/arm_shared.h"
#include "libutil/units.h"

#define MAX_TABLE_SIZE (64 * OP_MIB)

enum { ENTRY_SIZE = 8, CANNOT_UNWIND = 1, IS_COMPACT = 31, MOST_OPCODES = 3 + 255 * OP_ARM_WORD };

struct opcodes {
	uint8_t bytes[MOST_OPCODES];
	size_t count;
};

/* The opcodes move a virtual stack pointer, which is a register plus an offset. */
struct machine {
	struct op_cursor code;
	struct op_unwind_row *row;
	unsigned base;
	int32_t offset;
};

static void load_span(const struct op_elf_memory *memory, uint64_t address, uint64_t size,
		      struct op_buffer *bytes)
{
	if (size > MAX_TABLE_SIZE ||
	    !op_elf_memory_read(memory, (struct op_elf_span){ address, size }, bytes))
		op_buffer_deinit(bytes);
}

void op_exidx_load(struct op_exidx *exidx, Elf *elf, int fd)
{
	struct op_elf_memory memory;
	GElf_Phdr segment;
	GElf_Shdr section;

	if (!op_elf_memory_init(&memory, elf, fd) || memory.machine != EM_ARM ||
	    !op_elf_segment_of_type(elf, PT_ARM_EXIDX, &segment))
		return;
	exidx->index_address = (uint32_t)segment.p_vaddr;
	load_span(&memory, segment.p_vaddr, segment.p_filesz, &exidx->index);
	if (!op_elf_section_named(elf, ".ARM.extab", &section))
		return;
	exidx->table_address = (uint32_t)section.sh_addr;
	load_span(&memory, section.sh_addr, section.sh_size, &exidx->table);
}

void op_exidx_deinit(struct op_exidx *exidx)
{
	op_buffer_deinit(&exidx->index);
	op_buffer_deinit(&exidx->table);
}

static struct op_cursor cursor_at(const struct op_buffer *bytes, size_t offset)
{
	struct op_cursor cursor = op_buffer_cursor(bytes);

	op_cursor_take(&cursor, offset);
	return cursor;
}

static uint32_t take_word(struct op_cursor *cursor)
{
	return (uint32_t)op_cursor_fixed(cursor, OP_ARM_WORD);
}

static uint32_t index_word(const struct op_exidx *exidx, size_t offset)
{
	struct op_cursor cursor = cursor_at(&exidx->index, offset);

	return take_word(&cursor);
}

/* A word of the index holds an address as a distance of 31 bits from itself. */
static uint32_t index_address(const struct op_exidx *exidx, size_t offset)
{
	return exidx->index_address + (uint32_t)offset +
	       (uint32_t)op_signed_field(index_word(exidx, offset), 30, 0);
}

static size_t count_entries_up_to(const struct op_exidx *exidx, uint64_t address)
{
	size_t low = 0;
	size_t high = exidx->index.count / ENTRY_SIZE;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index_address(exidx, middle * ENTRY_SIZE) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_low_bytes(struct opcodes *opcodes, uint32_t word, unsigned count)
{
	while (count--)
		opcodes->bytes[opcodes->count++] = (uint8_t)(word >> (8 * count));
}

/* A function with a personality routine of its own, as in C++, has its opcodes after that. */
static bool read_opcodes(struct op_cursor words, struct opcodes *opcodes)
{
	enum { SHORT_FORM, LAST_LONG_FORM = 2 };
	uint32_t first = take_word(&words);
	unsigned more_words = 0;

	opcodes->count = 0;
	if (!op_flag(first, IS_COMPACT)) {
		first = take_word(&words);
		more_words = op_field(first, 31, 24);
		add_low_bytes(opcodes, first, 3);
	} else if (op_field(first, 30, 24) == SHORT_FORM) {
		add_low_bytes(opcodes, first, 3);
	} else if (op_field(first, 30, 24) <= LAST_LONG_FORM) {
		more_words = op_field(first, 23, 16);
		add_low_bytes(opcodes, first, 2);
	} else {
		return false;
	}
	while (more_words--)
		add_low_bytes(opcodes, take_word(&words), OP_ARM_WORD);
	return !words.failed;
}

static uint32_t take_byte(struct machine *machine)
{
	return (uint32_t)op_cursor_fixed(&machine->code, 1);
}

static void skip_words(struct machine *machine, int64_t count)
{
	if (__builtin_add_overflow(machine->offset, count * OP_ARM_WORD, &machine->offset))
		op_cursor_fail(&machine->code);
}

/* An empty set is how a function refuses to be unwound. */
static void pop(struct machine *machine, uint32_t registers)
{
	if (!registers || op_flag(registers, OP_ARM_SP) || op_flag(registers, OP_ARM_PC))
		op_cursor_fail(&machine->code);
	for (unsigned number = 0; number < OP_ARM_PC; number++) {
		if (!op_flag(registers, number))
			continue;
		machine->row->registers[number] = op_rule_at(machine->base, machine->offset);
		skip_words(machine, 1);
	}
}

static void move_to_register(struct machine *machine, unsigned number)
{
	if (number == OP_ARM_PC || machine->row->registers[number].kind != OP_RULE_SAME)
		op_cursor_fail(&machine->code);
	machine->base = number;
	machine->offset = 0;
}

static void run_one(struct machine *machine)
{
	enum { FIRST_LONG_SKIP = 0x204 / OP_ARM_WORD, LONGEST_SKIP = 1 << 28 };
	uint32_t opcode = take_byte(machine);

	switch (opcode) {
	case 0x00 ... 0x3f:
		skip_words(machine, opcode + 1);
		break;
	case 0x40 ... 0x7f:
		skip_words(machine, -1 - (int64_t)op_field(opcode, 5, 0));
		break;
	case 0x80 ... 0x8f:
		pop(machine, (op_field(opcode, 3, 0) << 8 | take_byte(machine)) << 4);
		break;
	case 0x90 ... 0x9f:
		move_to_register(machine, op_field(opcode, 3, 0));
		break;
	case 0xa0 ... 0xaf: /* a run of registers from r4, and perhaps lr */
		pop(machine, ((2U << op_field(opcode, 2, 0)) - 1) << 4 | op_field(opcode, 3, 3)
										 << OP_ARM_LR);
		break;
	case 0xb0: /* finish */
		op_cursor_take(&machine->code, machine->code.left);
		break;
	case 0xb1:
		pop(machine, op_field(take_byte(machine), 3, 0));
		break;
	case 0xb2:
		skip_words(machine,
			   FIRST_LONG_SKIP + op_cursor_below(&machine->code, LONGEST_SKIP));
		break;
	case 0xb3: /* floating-point registers, saved by FSTMFDX with one more word */
		skip_words(machine, 2 * (int64_t)op_field(take_byte(machine), 3, 0) + 3);
		break;
	case 0xb8 ... 0xbf:
		skip_words(machine, 2 * (int64_t)op_field(opcode, 2, 0) + 3);
		break;
	case 0xc8 ... 0xc9: /* floating-point registers, saved by VPUSH */
		skip_words(machine, 2 * (int64_t)op_field(take_byte(machine), 3, 0) + 2);
		break;
	case 0xd0 ... 0xd7:
		skip_words(machine, 2 * (int64_t)op_field(opcode, 2, 0) + 2);
		break;
	default:
		op_cursor_fail(&machine->code);
	}
}

static bool find_opcodes(const struct op_exidx *exidx, uint64_t address, struct opcodes *opcodes)
{
	size_t entries = count_entries_up_to(exidx, address);

	if (!entries)
		return false;

	size_t second_word = entries * ENTRY_SIZE - OP_ARM_WORD;
	uint32_t content = index_word(exidx, second_word);
	uint32_t in_table = index_address(exidx, second_word) - exidx->table_address;

	if (content == CANNOT_UNWIND)
		return false;
	return read_opcodes(op_flag(content, IS_COMPACT) ? cursor_at(&exidx->index, second_word) :
							   cursor_at(&exidx->table, in_table),
			    opcodes);
}

bool op_exidx_find_row(const struct op_exidx *exidx, uint64_t address, struct op_unwind_row *row)
{
	struct machine machine = { .row = row, .base = OP_ARM_SP };
	struct opcodes opcodes;

	if (!find_opcodes(exidx, address, &opcodes))
		return false;
	op_row_at_entry(&op_unwind_arch_arm, row);
	for (machine.code = op_cursor_over(opcodes.bytes, opcodes.count); machine.code.left;)
		run_one(&machine);
	row->step.cfa = op_rule_is(machine.base, machine.offset);
	if (row->registers[OP_ARM_LR].kind != OP_RULE_SAME)
		row->step.return_address = row->registers[OP_ARM_LR];
	row->registers[OP_ARM_LR].kind = OP_RULE_SAME;
	return !machine.code.failed;
}
