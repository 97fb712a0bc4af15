/* Functions from ELF files: symbol tables, MiniDebugInfo, PLT stubs, and bounds without names. */
#ifndef LIBOP_IMAGE_ELF_ELF_SYMBOLS_H
#define LIBOP_IMAGE_ELF_ELF_SYMBOLS_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"

/* What op_elf_read_symbols would find, at the cost of reading the section headers. */
enum op_symbol_source op_elf_symbol_source(Elf *elf);

/*
 * Reads a program, a library, a module, or the debug file of one. fd is the file behind elf. A
 * function that has bounds but no name gets an empty one.
 */
int op_elf_read_symbols(Elf *elf, int fd, struct op_symtab *symtab, struct op_error *err);

/* Only the segments, which turn offsets into addresses. */
void op_elf_read_segments(Elf *elf, struct op_symtab *symtab);

/* Lets a richer file of the same build name what has no name yet. The segments stay. */
int op_elf_improve_symbols(Elf *elf, int fd, struct op_symtab *symtab, struct op_error *err);

/* A digest of the symbol tables and segments: far cheaper than reading the symbols. */
struct op_digest op_elf_fingerprint(Elf *elf);

/* The value of a symbol in .symtab. */
bool op_elf_find_symbol(Elf *elf, const char *name, uint64_t *value);

#endif
