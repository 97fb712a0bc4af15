/*
 * Cuts parameters and template arguments out of demangled names. A name whose brackets do not pair
 * up comes back whole. The caller frees each result.
 */
#ifndef LIBOP_IMAGE_BRIEF_NAMES_H
#define LIBOP_IMAGE_BRIEF_NAMES_H

/* Turns "f<int>(int)::{lambda(int)#1}::operator()" into "f<>::{lambda#1}::operator()". */
char *op_brief_cxx_name(const char *name);

/* Turns "<Vec<u8> as Extend<u8>>::extend::<I>" into "<Vec<> as Extend<>>::extend<>". */
char *op_brief_rust_name(const char *name);

/* These turn "Box!(int).Box.get() const" into "Box!().Box.get", and into "Box!(int).Box.get". */
char *op_brief_d_name(const char *name);
char *op_bare_d_name(const char *name);

#endif
