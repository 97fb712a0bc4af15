/* C++ names with the standard library's types as people write them. */
#ifndef LIBOP_IMAGE_SHORT_TYPES_H
#define LIBOP_IMAGE_SHORT_TYPES_H

/* Drops "std::" and default template arguments from a demangled name. The caller frees it. */
char *op_shorten_types(const char *name);

#endif
