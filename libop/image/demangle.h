/* Demangles the symbol names of C++, Rust, D and Free Pascal. */
#ifndef LIBOP_IMAGE_DEMANGLE_H
#define LIBOP_IMAGE_DEMANGLE_H

/* NULL if the name is not mangled, or is damaged. The caller frees the result. */
char *op_demangle(const char *name);

/* Like op_demangle, but omits the return type, the parameters and any clone suffix. */
char *op_demangle_bare(const char *name);

/* Strips a clone suffix such as ".isra.0". A ".cold" part is not a clone, and keeps its name. */
char *op_original_name(const char *symbol);

enum op_name_style { OP_NAMES_DEMANGLED, OP_NAMES_MANGLED, OP_NAMES_SHORT, OP_NAMES_BRIEF };

/* NULL if the style leaves the name as it is. The caller frees the result. */
char *op_styled_name(const char *name, enum op_name_style style);

#endif
