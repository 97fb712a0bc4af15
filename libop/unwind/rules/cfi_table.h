/* One section of call frame information, with an index of its functions. */
#ifndef LIBOP_UNWIND_RULES_CFI_TABLE_H
#define LIBOP_UNWIND_RULES_CFI_TABLE_H

#include "libop/image/elf/eh_frame.h"

struct op_cfi_table {
	struct op_eh_frame section;
	struct op_fde_index index;
	struct op_fde_index signposts; /* every 32nd FDE of the index, for a first search */
};

/* table must be all zeros, and stays empty if the file has no such section. */
void op_cfi_table_load(struct op_cfi_table *table, enum op_cfi_section section, Elf *elf, int fd);

/* For a table whose section the caller has filled in. elf is NULL if that is from no file. */
void op_cfi_table_index(struct op_cfi_table *table, Elf *elf, int fd);
void op_cfi_table_deinit(struct op_cfi_table *table);

/* In bytes. */
size_t op_cfi_table_size(const struct op_cfi_table *table);

/* The last FDE that starts at or before the address. It need not reach that far. */
bool op_cfi_table_find(const struct op_cfi_table *table, uint64_t address, struct op_fde *fde);

#endif
