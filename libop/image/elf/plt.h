/* Names for the stubs through which a program calls other libraries: "memcpy@plt". */
#ifndef LIBOP_IMAGE_ELF_PLT_H
#define LIBOP_IMAGE_ELF_PLT_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"

bool op_is_plt_section(const char *name);

/*
 * Decodes each stub to find the slot it jumps through, since linkers lay stubs out as they please.
 * known names the targets of indirect functions.
 */
void op_plt_read_stubs(Elf *elf, const struct op_symtab *known, struct op_symtab *stubs);

#endif
