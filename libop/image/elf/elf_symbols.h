/*
 * Reads the functions of an ELF file from symbol tables, MiniDebugInfo, Go's function table, the
 * PLT and .eh_frame.
 */
#ifndef LIBOP_IMAGE_ELF_ELF_SYMBOLS_H
#define LIBOP_IMAGE_ELF_ELF_SYMBOLS_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"

/* Tells which symbols op_elf_read_symbols would find, reading only the section headers. */
enum op_symbol_source op_elf_symbol_source(Elf *elf);

/*
 * Reads a program, a library, a module, or the debug file of one. fd is the file behind elf. A
 * function that has bounds but no name gets an empty one.
 */
int op_elf_read_symbols(Elf *elf, int fd, struct op_symtab *symtab, struct op_error *err);

/* Reads only the executable segments, which map file offsets to addresses. */
void op_elf_read_segments(Elf *elf, struct op_symtab *symtab);

/*
 * Names unnamed code from another file of the same build, such as its debug file. Segments stay.
 * code_fd is a file of that build that has the code, or -1.
 */
int op_elf_improve_symbols(Elf *elf, int fd, int code_fd, struct op_symtab *symtab,
			   struct op_error *err);

/* A digest of the symbol tables and segments: far cheaper than reading the symbols. */
struct op_digest op_elf_fingerprint(Elf *elf);

/* table_type is SHT_SYMTAB or SHT_DYNSYM. */
bool op_elf_find_definition(Elf *elf, GElf_Word table_type, const char *name, GElf_Sym *symbol);

typedef void op_elf_symbol_handler(void *context, const char *name, const GElf_Sym *symbol);
void op_elf_each_definition(Elf *elf, GElf_Word table_type, op_elf_symbol_handler *handle,
			    void *context);

/* The value of a symbol in .symtab. */
bool op_elf_find_symbol(Elf *elf, const char *name, uint64_t *value);

#endif
