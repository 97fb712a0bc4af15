/* D's mangling. libiberty decodes it, but knows no thunks or clones, and sets itself no limits. */
#ifndef LIBOP_IMAGE_D_NAMES_H
#define LIBOP_IMAGE_D_NAMES_H

#include <stdbool.h>

/* NULL if it is no such name. The caller frees the result. */
char *op_demangle_d(const char *symbol, bool with_clone_suffix);

#endif
