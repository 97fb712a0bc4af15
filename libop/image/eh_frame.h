/* The bounds of functions, from the unwinding tables that even a stripped file keeps. */
#ifndef LIBOP_IMAGE_EH_FRAME_H
#define LIBOP_IMAGE_EH_FRAME_H

#include "libop/image/elf_file.h"
#include "libop/image/symtab.h"

/* Gives bounds one range, with an empty name, for each entry. Damage ends the list early. */
void op_eh_frame_read_bounds(Elf *elf, int fd, struct op_symtab *bounds);

#endif
