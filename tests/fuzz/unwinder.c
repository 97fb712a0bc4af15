/* The input is a piece of registers and stack, and then an ELF file to walk it by. */
#include <sys/mman.h>

#include "libop/image/elf/elf_symbols.h"
#include "libop/unwind/step.h"
#include "pp/names/go_lines.h"
#include "tests/fuzz/fuzz.h"

enum {
	REGISTERS_SIZE = (OP_UNWIND_REGISTERS + 1) * sizeof(uint64_t),
	MOST_STARTS = 16,
	MOST_FRAMES = 16
};

static const struct op_step *find_step(struct op_unwind_table *table, int fd,
				       enum op_unwind_method method, struct op_frame_place place)
{
	struct op_text *text = op_unwind_table_text(table);
	const struct op_step *step;

	while ((step = op_unwind_table_step(table, method, place))->kind == OP_FRAME_PENDING) {
		op_text_chunks_read(&text->wanted, fd);
		op_text_add(text, &text->wanted);
	}
	return step;
}

static void walk_from(struct op_unwind_table *table, int fd, enum op_unwind_method method,
		      uint64_t pc, struct op_cursor sample)
{
	uint64_t sampled[REGISTERS_SIZE / sizeof(uint64_t)];
	struct op_frame_place place = { pc, false };
	struct op_user_registers registers;
	struct op_frame_place between = { 0 };
	struct op_unwind_state state;

	op_cursor_copy(&sample, sampled, sizeof(sampled));
	op_user_registers_decode(&registers, op_unwind_table_text(table)->arch, sampled);
	registers.pc = pc;
	op_unwind_begin(&state, &registers, sample.at, sample.left);
	for (int frames = 0; frames < MOST_FRAMES; frames++) {
		const struct op_step *step = find_step(table, fd, method, place);

		if (!op_step_has_rules(step) ||
		    !op_unwind_by_rules(&state, table, step, place.was_called))
			return;
		op_unwind_table_check_call(table, state.registers.pc, &place);
		op_unwind_table_find_between(table, state.registers.pc, place, &between,
					     &(bool){ false });
		place = (struct op_frame_place){ state.registers.pc, true };
	}
}

static void look_up_go_lines(int fd, const struct op_symtab *symtab)
{
	auto_vector struct op_source_frames frames = { 0 };
	struct op_go_lines *lines = op_go_lines_open(fd);

	for (size_t i = 0; lines && i < OP_MIN(symtab->ranges.count, MOST_STARTS); i++) {
		const struct op_symbol_range *range = &symtab->ranges.items[i];

		op_go_lines_frames(lines, range->start + (range->end - range->start) / 2, &frames);
	}
	op_go_lines_close(lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor input = op_cursor_over(data, size);
	struct op_cursor sample = take_piece(&input);
	auto_close int fd = memfd_create("image", 0);
	auto_symtab struct op_symtab symtab = { 0 };
	struct op_error err;

	if (sample.left < REGISTERS_SIZE || op_write_all(fd, input.at, input.left) < 0)
		return 0;

	auto_elf Elf *elf = op_elf_open(fd, &err);
	struct op_unwind_table *table = op_unwind_table_load(fd);

	/* The collector reads the symbols of the same files. They also say where to start. */
	if (elf)
		op_elf_read_symbols(elf, fd, &symtab, &err);
	look_up_go_lines(fd, &symtab);
	for (size_t i = 0; table && i < OP_MIN(symtab.ranges.count, MOST_STARTS); i++) {
		const struct op_symbol_range *range = &symtab.ranges.items[i];
		uint64_t middle = range->start + (range->end - range->start) / 2;

		for (enum op_unwind_method method = 0; method < OP_UNWIND_METHODS; method++)
			walk_from(table, fd, method, middle, sample);
	}
	op_unwind_table_destroy(table);
	return 0;
}
