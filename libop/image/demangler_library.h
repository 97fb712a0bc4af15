/* libiberty's demanglers, wherever the system keeps their header. */
#ifndef LIBOP_IMAGE_DEMANGLER_LIBRARY_H
#define LIBOP_IMAGE_DEMANGLER_LIBRARY_H

/* Tells libiberty's header not to declare basename() a second time. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* This is the type of cplus_demangle_v3_callback and rust_demangle_callback. */
typedef int op_demangler(const char *symbol, int options, demangle_callbackref write,
			 void *context);

/*
 * Returns NULL if the demangler fails, or if the name passes 1 MB: with back references, a short
 * symbol can stand for terabytes. The caller frees the result.
 */
char *op_run_demangler(op_demangler *demangler, const char *symbol, int options);

#endif
