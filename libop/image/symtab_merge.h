/*
 * Anyone can make a file with a given build-id. So what a later file says of a build may add to
 * what is known, and never changes it.
 */
#ifndef LIBOP_IMAGE_SYMTAB_MERGE_H
#define LIBOP_IMAGE_SYMTAB_MERGE_H

#include "libop/image/symtab.h"

/* Whether they put the code at different addresses, or give one address different names. */
bool op_symtabs_disagree(const struct op_symtab *known, const struct op_symtab *later);

/* Takes the names that later has for code that known leaves unnamed. */
void op_symtab_add_missing(struct op_symtab *known, const struct op_symtab *later);

#endif
