/* Free Pascal's mangling. It writes identifiers in capitals, so that is how they come back. */
#ifndef LIBOP_IMAGE_PASCAL_NAMES_H
#define LIBOP_IMAGE_PASCAL_NAMES_H

#include <stdbool.h>

/*
 * Gives "UNIT.CLASS.METHOD(TYPE, TYPE)", which the caller frees. Returns NULL if the symbol is not
 * that of a routine, or if it could be read in more than one way.
 */
char *op_demangle_pascal(const char *symbol, bool with_parameters);

#endif
