#include "libop/image/demangle.h"

#include <stdbool.h>
#include <string.h>

/* Tells libiberty's header not to declare basename() a second time. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "libop/image/short_types.h"
#include "libutil/memory.h"

static bool is_mangled(const char *name)
{
	return strncmp(name, "_Z", 2) == 0 || strncmp(name, "_R", 2) == 0;
}

char *op_demangle(const char *name)
{
	if (!is_mangled(name))
		return NULL;
	/* A suffix such as "@plt" is not part of the mangled name. */
	size_t length = strcspn(name, "@");
	auto_free char *mangled = op_strndup(name, length);
	auto_free char *plain = cplus_demangle(mangled, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);

	return plain ? op_format("%s%s", plain, name + length) : NULL;
}

char *op_demangle_bare(const char *name)
{
	auto_free char *mangled = op_strndup(name, strcspn(name, "@"));

	return is_mangled(name) ? cplus_demangle(mangled, DMGL_AUTO | DMGL_ANSI) : NULL;
}

/* Keeps "@plt" and marks a cold part, so that both stay distinct from the function itself. */
static char *brief_name(const char *name)
{
	auto_free char *bare = op_demangle_bare(name);
	auto_free char *brief = bare ? op_drop_template_arguments(bare) : NULL;

	if (!brief)
		return NULL;
	return op_format("%s%s%s", brief, strstr(name, ".cold") ? " [cold]" : "",
			 strchrnul(name, '@'));
}

char *op_styled_name(const char *name, enum op_name_style style)
{
	if (style == OP_NAMES_BRIEF)
		return brief_name(name);

	auto_free char *plain = style == OP_NAMES_MANGLED ? NULL : op_demangle(name);

	return plain && style == OP_NAMES_SHORT ? op_shorten_types(plain) : op_take(&plain);
}

char *op_original_name(const char *symbol)
{
	static const char *const suffixes[] = { ".constprop.", ".isra.", ".part.",
						".lto_priv.",  ".llvm.", ".specialized." };
	size_t length = strlen(symbol);

	for (size_t i = 0; i < OP_COUNT_OF(suffixes) && !strstr(symbol, ".cold"); i++) {
		const char *suffix = strstr(symbol, suffixes[i]);

		if (suffix)
			length = OP_MIN(length, (size_t)(suffix - symbol));
	}
	return op_strndup(symbol, length);
}
