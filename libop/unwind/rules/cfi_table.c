#include "libop/unwind/rules/cfi_table.h"

enum { SIGNPOST_SPACING = 32 };

void op_cfi_table_index(struct op_cfi_table *table, Elf *elf, int fd)
{
	op_eh_frame_index(&table->section, elf, fd, &table->index);
	for (size_t i = 0; i < table->index.count; i += SIGNPOST_SPACING)
		op_vector_push(&table->signposts, table->index.items[i]);
}

void op_cfi_table_load(struct op_cfi_table *table, enum op_cfi_section section, Elf *elf, int fd)
{
	if (section == OP_EH_FRAME ? op_eh_frame_load(&table->section, elf, fd) :
				     op_debug_frame_load(&table->section, elf))
		op_cfi_table_index(table, elf, fd);
}

void op_cfi_table_deinit(struct op_cfi_table *table)
{
	op_buffer_deinit(&table->section.bytes);
	op_vector_deinit(&table->index);
	op_vector_deinit(&table->signposts);
}

size_t op_cfi_table_size(const struct op_cfi_table *table)
{
	return table->section.bytes.count + table->index.count * sizeof(*table->index.items);
}

bool op_cfi_table_find(const struct op_cfi_table *table, uint64_t address, struct op_fde *fde)
{
	size_t runs = op_vector_count_up_to(&table->signposts, start, address);
	uint64_t next;

	if (!runs)
		return false;

	size_t first = (runs - 1) * SIGNPOST_SPACING;
	size_t count = OP_MIN(table->index.count - first, SIGNPOST_SPACING);
	const struct op_fde_place *run = table->index.items + first;
	size_t last = 0;

	/* These lie side by side in memory, so a linear search beats a binary one. */
	for (size_t i = 1; i < count; i++)
		last += run[i].start <= address;
	return op_eh_frame_entry(&table->section, run[last].offset, fde, &next) &&
	       fde->start == run[last].start;
}
