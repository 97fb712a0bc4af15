/*
 * The interpreter of call frame information (CFI). It runs the instructions of a function's frame
 * description entry (FDE), after those of its common information entry (CIE), and gives the row for
 * one address. Work and memory are bounded whatever the input, because the collector runs this on
 * anyone's files.
 */
#ifndef LIBOP_UNWIND_RULES_CFI_H
#define LIBOP_UNWIND_RULES_CFI_H

#include "libop/image/elf/eh_frame.h"
#include "libop/unwind/rules/row.h"

/* False if the instructions are damaged, or use an operation that is not supported. */
bool op_cfi_find_row(const struct op_unwind_arch *arch, const struct op_eh_frame *table,
		     const struct op_fde *fde, uint64_t address, struct op_unwind_row *row);

/*
 * For an architecture with a link register: whether the FDE builds a frame and never takes it down.
 * Such CFI is meant for exceptions, and need not hold in a prologue or an epilogue.
 */
bool op_cfi_omits_epilogues(const struct op_eh_frame *table, const struct op_fde *fde);

#endif
