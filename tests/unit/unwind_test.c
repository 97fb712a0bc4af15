#include <dwarf.h>

#include "libop/image/elf/elf_symbols.h"
#include "libop/unwind/expression.h"
#include "libop/unwind/step.h"
#include "tests/unit/unit.h"

static bool find_row(const uint8_t *code, size_t size, uint64_t address, struct op_cfi_row *row)
{
	struct op_eh_frame table = { .bytes = { (uint8_t *)code, size, size } };
	struct op_fde fde = { 100, 200, 1, -8, 16, .instructions = op_cursor_over(code, size) };

	return op_cfi_find_row(&table, &fde, address, row);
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
	struct op_cfi_row row;

	for (size_t i = 0; i < OP_COUNT_OF(expected); i++) {
		assert_true(find_row(code, sizeof(code), expected[i].address, &row));
		assert_int_equal(row.cfa.value, expected[i].cfa);
		assert_int_equal(row.registers[6].value, expected[i].saved);
		assert_false(row.is_outermost);
	}
	assert_true(find_row(code, sizeof(code), 120, &row) && row.is_outermost);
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
		struct op_cfi_row row;
		uint64_t result;

		for (size_t i = 0; i < size; i++)
			code[i] = (uint8_t)(next_random() % (next_random() % 2 ? 0x30 : 0x100));
		understood += find_row(code, size, 150, &row);
		understood += op_unwind_evaluate(&walk, op_cursor_over(code, size), stack, &result);
	}
	assert_in_range(understood, 1000, 300000);
}

static struct op_code_segment own_code(int fd)
{
	auto_symtab struct op_symtab layout = { 0 };
	struct op_error err;
	auto_elf Elf *elf = op_elf_open(fd, &err);

	op_elf_read_segments(elf, &layout);
	return layout.segments.count ? layout.segments.items[0] :
				       (struct op_code_segment){ .size = 1 };
}

TEST(a_walk_over_random_bytes_always_ends)
{
	auto_close int fd = open("/proc/self/exe", O_RDONLY);
	struct op_unwind_table *table = op_unwind_table_load(fd);
	struct op_code_segment code = own_code(fd);
	uint64_t sampled[OP_UNWIND_REGISTERS + 1];
	uint64_t stack[256];
	size_t longest = 0;

	if (!op_unwind_own_arch()) {
		print_message("stacks of this architecture cannot be unwound\n");
		skip();
	}
	for (int round = 0; round < 20000; round++) {
		enum op_step_result result = OP_STEPPED_TO_INTERRUPTED;
		struct op_user_registers registers;
		struct op_unwind_state walk;
		size_t frames = 0;

		/* Small numbers, so that they often point into the stack and into code. */
		for (size_t i = 0; i < OP_COUNT_OF(stack); i++)
			stack[i] = i % 2 ? code.offset + next_random() % code.size :
					   next_random() % OP_COUNT_OF(stack) * 8;
		for (size_t i = 0; i < OP_COUNT_OF(sampled); i++)
			sampled[i] = next_random() % 8 * 8;
		op_user_registers_decode(&registers, op_unwind_own_arch(), sampled);
		op_unwind_begin(&walk, &registers, stack, sizeof(stack));
		for (walk.registers.pc = stack[1]; result != OP_STEP_FAILED; frames++) {
			const struct op_step *step =
				frames % 3 == 2 ? NULL :
						  op_unwind_table_step(table, walk.registers.pc);

			result = op_unwind_step(&walk, table, step, result == OP_STEPPED_TO_CALLER);
			assert_in_range(frames, 0, sizeof(stack));
		}
		longest = OP_MAX(longest, frames);
	}
	op_unwind_table_destroy(table);
	assert_true(longest > 2);
}
