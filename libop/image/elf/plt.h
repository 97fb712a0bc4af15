/* Names the stubs of the procedure linkage table (PLT), as in "memcpy@plt". */
#ifndef LIBOP_IMAGE_ELF_PLT_H
#define LIBOP_IMAGE_ELF_PLT_H

#include "libop/image/elf/elf_file.h"
#include "libop/image/symtab.h"

bool op_is_plt_section(const char *name);

/*
 * Decodes each stub to find its GOT slot, since the layout of the PLT differs between linkers.
 * known supplies the names of IFUNC resolvers.
 */
void op_plt_read_stubs(Elf *elf, const struct op_symtab *known, struct op_symtab *stubs);

#endif
