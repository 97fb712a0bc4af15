/* Rows for Go code, from the frame sizes in Go's own table and the ways of its runtime. */
#ifndef LIBOP_UNWIND_RULES_GO_H
#define LIBOP_UNWIND_RULES_GO_H

#include "libop/image/elf/go_table.h"
#include "libop/unwind/rules/row.h"

/* was_called says that address is a return address. False if it is not in Go code. */
bool op_go_find_row(const struct op_unwind_arch *arch, const struct op_go_table *table,
		    uint64_t address, bool was_called, struct op_unwind_row *row);

/* The start of the function whose source has the closure at this address, or 0. */
uint64_t op_go_find_enclosing(const struct op_go_table *table, uint64_t address);

#endif
