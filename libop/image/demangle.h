/* C++ and Rust names as their authors wrote them. */
#ifndef LIBOP_IMAGE_DEMANGLE_H
#define LIBOP_IMAGE_DEMANGLE_H

/* NULL if the name is not mangled, or is damaged. The caller frees the result. */
char *op_demangle(const char *name);

/* The same without the return type, the parameters and the suffix of a compiler's copy. */
char *op_demangle_bare(const char *name);

/* A symbol without the suffix of a compiler's copy. A cold part is no copy, and keeps its own. */
char *op_original_name(const char *symbol);

enum op_name_style { OP_NAMES_DEMANGLED, OP_NAMES_MANGLED, OP_NAMES_SHORT, OP_NAMES_BRIEF };

/* NULL if the style leaves the name as it is. The caller frees the result. */
char *op_styled_name(const char *name, enum op_name_style style);

#endif
