/* Functions from an ELF file's .symtab and .dynsym. */
#ifndef LIBOP_IMAGE_ELF_SYMBOLS_H
#define LIBOP_IMAGE_ELF_SYMBOLS_H

#include "libop/image/elf_file.h"
#include "libop/image/symtab.h"

/* What op_elf_read_symbols would find, at the cost of reading the section headers. */
enum op_symbol_source op_elf_symbol_source(Elf *elf);

int op_elf_read_symbols(Elf *elf, struct op_symtab *symtab, struct op_error *err);

#endif
