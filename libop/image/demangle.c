#include "libop/image/demangle.h"

#include <string.h>

/* Tells libiberty's header not to declare basename() a second time. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "libutil/memory.h"

char *op_demangle(const char *name)
{
	if (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0)
		return NULL;
	/* What follows an "@", as in a PLT stub's name, is no part of the mangling. */
	size_t length = strcspn(name, "@");
	auto_free char *mangled = op_strndup(name, length);
	auto_free char *plain = cplus_demangle(mangled, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);

	return plain ? op_format("%s%s", plain, name + length) : NULL;
}
