#include "libop/image/demangle.h"

#include <string.h>

/* Tells libiberty's header not to declare basename() a second time. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

char *op_demangle(const char *name)
{
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return NULL;
	return cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}
