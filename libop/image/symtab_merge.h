/*
 * Merges the symbols of two files with the same build-id. Anyone can forge a build-id, so a later
 * file may add names but never change known ones.
 */
#ifndef LIBOP_IMAGE_SYMTAB_MERGE_H
#define LIBOP_IMAGE_SYMTAB_MERGE_H

#include "libop/image/symtab.h"

/* Whether they put the code at different addresses, or give one address different names. */
bool op_symtabs_disagree(const struct op_symtab *known, const struct op_symtab *later);

/* Takes the names that later has for code that known leaves unnamed. */
void op_symtab_add_missing(struct op_symtab *known, const struct op_symtab *later);

#endif
