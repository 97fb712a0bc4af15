/* C++ and Rust names as their authors wrote them. */
#ifndef LIBOP_IMAGE_DEMANGLE_H
#define LIBOP_IMAGE_DEMANGLE_H

/* NULL if the name is not mangled, or is damaged. The caller frees the result. */
char *op_demangle(const char *name);

#endif
