/*
 * Names Go's functions from Go's own table. ELF symbols spell some names differently, so they are
 * not used for Go code: a program gets the same names whether or not it is stripped.
 */
#ifndef LIBOP_IMAGE_ELF_GO_SYMBOLS_H
#define LIBOP_IMAGE_ELF_GO_SYMBOLS_H

#include "libop/image/elf/go_table.h"
#include "libop/image/symtab.h"

/*
 * Adds a symbol for each function, with its name stored in symtab. Go's own linker also lists the
 * C functions that it has linked. Their symbols are sizeless.
 */
void op_go_add_symbols(const struct op_go_table *table, struct op_symtab *symtab,
		       struct op_raw_symbols *symbols);

/* Whether an ELF symbol of a Go program is to be left out in favour of those above. */
bool op_go_replaces_symbol(const struct op_go_table *table, uint64_t address, const char *name);

/* Appends a name from the table and a NUL, with "." for each middle dot, as in ELF symbols. */
void op_go_put_name(struct op_buffer *names, const char *name);

#endif
