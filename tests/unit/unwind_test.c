#include <dwarf.h>
#include <sys/mman.h>

#include "libop/unwind/expression.h"
#include "libop/unwind/rules/cfi.h"
#include "libop/unwind/step.h"
#include "libutil/file.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"
#include "tests/unit/walk_rig.h"

static bool find_row(const uint8_t *code, size_t size, uint64_t address, struct op_unwind_row *row)
{
	struct op_eh_frame table = { .bytes = { (uint8_t *)code, size, size } };
	struct op_fde fde = { 100, 200, 1, -8, 16, .instructions = op_cursor_over(code, size) };

	return op_cfi_find_row(&op_unwind_arch_x86_64, &table, &fde, address, row);
}

TEST(rules_change_along_a_function_and_come_back_after_an_epilogue)
{
	static const uint8_t code[] = {
		DW_CFA_def_cfa,
		7,
		8,
		DW_CFA_advance_loc | 1,
		DW_CFA_def_cfa_offset,
		16,
		DW_CFA_offset | 6,
		2,
		DW_CFA_advance_loc | 9,
		DW_CFA_remember_state,
		DW_CFA_def_cfa_offset,
		8,
		DW_CFA_restore | 6,
		DW_CFA_advance_loc | 1,
		DW_CFA_restore_state,
		DW_CFA_advance_loc | 9,
		DW_CFA_undefined,
		16,
	};
	static const struct {
		uint64_t address;
		int cfa;
		int saved;
	} expected[] = { { 100, 8, 0 }, { 101, 16, -16 }, { 110, 8, 0 }, { 111, 16, -16 } };
	struct op_unwind_row row;

	for (size_t i = 0; i < OP_COUNT_OF(expected); i++) {
		assert_true(find_row(code, sizeof(code), expected[i].address, &row));
		assert_int_equal(row.step.cfa.value, expected[i].cfa);
		assert_int_equal(row.registers[6].value, expected[i].saved);
		assert_int_equal(row.step.kind, OP_FRAME_ORDINARY);
	}
	assert_true(find_row(code, sizeof(code), 120, &row) && row.step.kind == OP_FRAME_ROOT);
}

TEST(signed_return_addresses_and_numbered_registers_are_understood)
{
	enum { NEGATE_RA_STATE_WITH_PC = 0x2c };
	static const uint8_t rules[] = { NEGATE_RA_STATE_WITH_PC, DW_CFA_def_cfa, 7, 24 };
	static const uint8_t expression[] = { DW_OP_bregx, 19, 8 };
	struct op_user_registers registers = { .arch = &op_unwind_arch_arm64 };
	struct op_unwind_state walk;
	struct op_unwind_row row;
	uint64_t result;

	assert_true(find_row(rules, sizeof(rules), 100, &row));
	assert_int_equal(row.step.cfa.value, 24);
	op_user_registers_set(&registers, 19, 1000);
	op_unwind_begin(&walk, &registers, NULL, 0);
	assert_true(op_unwind_evaluate(&walk, op_cursor_over(expression, sizeof(expression)), NULL,
				       &result));
	assert_int_equal(result, 1008);
}

TEST(random_instructions_and_expressions_stay_within_bounds)
{
	uint64_t stack[8] = { 0 };
	struct op_unwind_state walk = { .registers = { .arch = &op_unwind_arch_x86_64,
						       .known = UINT32_MAX },
					.stack = (uint8_t *)stack,
					.stack_size = sizeof(stack) };
	size_t understood = 0;

	for (int round = 0; round < 200000; round++) {
		size_t size = next_random() % 12 + 1;
		auto_free uint8_t *code = op_alloc(size, 1);
		struct op_unwind_row row;
		uint64_t result;

		for (size_t i = 0; i < size; i++)
			code[i] = (uint8_t)(next_random() % (next_random() % 2 ? 0x30 : 0x100));
		understood += find_row(code, size, 150, &row);
		understood += op_unwind_evaluate(&walk, op_cursor_over(code, size), stack, &result);
	}
	assert_in_range(understood, 1000, 300000);
}

TEST(a_walk_over_random_bytes_always_ends)
{
	struct walk_rig *rig = walk_rig_start(OP_SOURCE_DIR "/tests/stacks/x86_64.elf", 0);
	const struct op_code_segment *code = &rig->symbols.segments.items[0];
	uint64_t sampled[OP_UNWIND_REGISTERS + 1];
	uint64_t stack[256];
	size_t longest = 0;

	for (int round = 0; round < 20000; round++) {
		struct op_user_registers registers;
		struct op_sample sample = { .mode = OP_MODE_USER,
					    .registers = &registers,
					    .stack = stack,
					    .stack_size = sizeof(stack) };

		/* Small numbers, so that they often point into the stack and into code. */
		for (size_t i = 0; i < OP_COUNT_OF(stack); i++)
			stack[i] = i % 2 ? code->address + next_random() % code->size :
					   next_random() % OP_COUNT_OF(stack) * 8;
		for (size_t i = 0; i < OP_COUNT_OF(sampled); i++)
			sampled[i] = next_random() % 8 * 8;
		op_user_registers_decode(&registers, &op_unwind_arch_x86_64, sampled);
		sample.address = registers.pc = stack[1];

		size_t frames = walk_rig_walk(rig, &sample)->count;

		assert_in_range(frames, 1, OP_COUNT_OF(stack));
		longest = OP_MAX(longest, frames);
	}
	walk_rig_end(rig);
	assert_true(longest > 1);
}

static void load_cfi(struct op_cfi_table *table, const struct op_buffer *file)
{
	auto_close int fd = memfd_create("program", MFD_CLOEXEC);
	struct op_error error;

	assert_int_equal(op_write_all(fd, file->items, file->count), 0);

	auto_elf Elf *elf = op_elf_open(fd, &error);

	op_cfi_table_load(table, OP_EH_FRAME, elf, fd);
}

static void swap_first_and_last_of_index(struct op_buffer *file)
{
	enum { HEADER_SIZE = 12, ENTRY_SIZE = 8 };
	auto_elf Elf *elf = elf_memory((char *)file->items, file->count);
	GElf_Shdr section;
	uint8_t entry[ENTRY_SIZE];

	assert_non_null(op_elf_section_named(elf, ".eh_frame_hdr", &section));

	uint8_t *first = file->items + section.sh_offset + HEADER_SIZE;
	uint8_t *last = file->items + section.sh_offset + section.sh_size - ENTRY_SIZE;

	memcpy(entry, first, ENTRY_SIZE);
	memcpy(first, last, ENTRY_SIZE);
	memcpy(last, entry, ENTRY_SIZE);
}

TEST(an_index_of_call_frames_need_not_be_sorted)
{
	auto_buffer struct op_buffer file = { 0 };
	struct op_cfi_table sorted = { 0 };
	struct op_cfi_table unsorted = { 0 };
	struct op_fde fde;

	assert_int_equal(
		op_read_file(AT_FDCWD, OP_SOURCE_DIR "/tests/stacks/x86_64.elf", OP_MIB, &file), 0);
	load_cfi(&sorted, &file);
	swap_first_and_last_of_index(&file);
	load_cfi(&unsorted, &file);
	assert_true(sorted.index.count > 10);
	op_each (place, &sorted.index) {
		assert_true(op_cfi_table_find(&unsorted, place->start, &fde));
		assert_int_equal(fde.start, place->start);
	}
	op_cfi_table_deinit(&sorted);
	op_cfi_table_deinit(&unsorted);
}
