/*
 * The exception tables of 32-bit Arm, .ARM.exidx and .ARM.extab, by Arm's exception handling ABI
 * (EHABI). They hold between a function's prologue and its epilogues. Neighbours with equal frames
 * share an entry, so they do not say where a function starts.
 */
#ifndef LIBOP_UNWIND_RULES_EXIDX_H
#define LIBOP_UNWIND_RULES_EXIDX_H

#include "libop/image/elf/elf_file.h"
#include "libop/unwind/rules/row.h"
#include "libutil/buffer.h"

struct op_exidx {
	struct op_buffer index;
	uint32_t index_address;
	struct op_buffer table;
	uint32_t table_address;
};

/* exidx must be all zeros, and stays so if the file has no such tables. */
void op_exidx_load(struct op_exidx *exidx, Elf *elf, int fd);
void op_exidx_deinit(struct op_exidx *exidx);

/* False if the tables say that the code cannot be unwound, or say something unusual. */
bool op_exidx_find_row(const struct op_exidx *exidx, uint64_t address, struct op_unwind_row *row);

#endif
