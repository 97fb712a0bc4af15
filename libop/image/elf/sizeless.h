/*
 * Decides how much code belongs to a symbol that has neither a size nor an FDE, as is common in
 * assembly. The next symbol is only an upper bound: static functions may lie before it, if their
 * symbols were discarded by "ld -x", "strip -x" or the like.
 */
#ifndef LIBOP_IMAGE_ELF_SIZELESS_H
#define LIBOP_IMAGE_ELF_SIZELESS_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"

struct op_sizeless_symbol {
	uint64_t address;
	size_t name;
	bool is_label; /* it is not marked as a function, so on Arm it has no Thumb bit either */
	bool is_thumb;
};

/* All zeros is empty. */
struct op_sizeless {
	OP_VECTOR(struct op_sizeless_symbol) symbols;

	/* What has been seen in the symbol table so far. */
	bool is_in_source_file;
	bool has_static_functions;
	bool has_compiled_code; /* by a symbol with a size, or by being linked dynamically */
};

void op_sizeless_deinit(struct op_sizeless *sizeless);

/* Takes each STT_FILE symbol of .symtab, and each symbol of code, in the table's order. */
void op_sizeless_observe(struct op_sizeless *sizeless, const GElf_Sym *symbol, const char *name);

/*
 * Shortens or removes the ranges that op_symtab_build has made for the symbols. code_fd is the file
 * with their code, or -1.
 */
void op_sizeless_trim(const struct op_sizeless *sizeless, int code_fd, struct op_symtab *symtab);

#endif
