/*
 * Rust's legacy mangling, which is C++'s nested names with escapes and a hash. libiberty stops
 * decoding at the first escape that is not ASCII.
 */
#ifndef LIBOP_IMAGE_RUST_NAMES_H
#define LIBOP_IMAGE_RUST_NAMES_H

/* NULL if it is no such name. The hash and any suffix are left out. The caller frees the result. */
char *op_demangle_legacy_rust(const char *symbol);

#endif
