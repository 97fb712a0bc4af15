#include "libop/image/demangle.h"

#include "libop/image/brief_names.h"
#include "libop/image/d_names.h"
#include "libop/image/demangler_library.h"
#include "libop/image/pascal_names.h"
#include "libop/image/rust_names.h"
#include "libop/image/short_types.h"
#include "libutil/text.h"

/* A bare name has no parameters, return type or clone suffix. */
enum form { WHOLE, BARE };

static char *demangle_rust(const char *symbol, enum form form)
{
	(void)form;
	if (op_after_prefix(symbol, "_R"))
		return op_run_demangler(rust_demangle_callback, symbol, DMGL_NO_OPTS);
	return op_demangle_legacy_rust(symbol);
}

static char *demangle_cxx(const char *symbol, enum form form)
{
	if (!op_after_prefix(symbol, "_Z"))
		return NULL;
	return op_run_demangler(cplus_demangle_v3_callback, symbol,
				DMGL_ANSI | (form == WHOLE ? DMGL_PARAMS : 0));
}

static char *demangle_d(const char *symbol, enum form form)
{
	auto_free char *name = op_demangle_d(symbol, form == WHOLE);

	return name && form == BARE ? op_bare_d_name(name) : op_take(&name);
}

static char *demangle_pascal(const char *symbol, enum form form)
{
	return op_demangle_pascal(symbol, form == WHOLE);
}

/* Rust comes before C++, because its legacy symbols are valid in C++ too. */
static const struct language {
	char *(*demangle)(const char *symbol, enum form form);
	char *(*make_brief)(const char *bare_name);
} languages[] = {
	{ demangle_rust, op_brief_rust_name },
	{ demangle_cxx, op_brief_cxx_name },
	{ demangle_d, op_brief_d_name },
	{ demangle_pascal, op_brief_cxx_name },
};

/* A suffix such as "@plt" is not part of the mangled name, and is left out. */
static char *demangle(const char *name, enum form form, const struct language **language)
{
	auto_free char *symbol = op_strndup(name, strcspn(name, "@"));

	for (size_t i = 0; i < OP_COUNT_OF(languages); i++) {
		char *plain = languages[i].demangle(symbol, form);

		if (plain && language)
			*language = &languages[i];
		if (plain)
			return plain;
	}
	return NULL;
}

char *op_demangle(const char *name)
{
	auto_free char *plain = demangle(name, WHOLE, NULL);

	return plain ? op_format("%s%s", plain, strchrnul(name, '@')) : NULL;
}

char *op_demangle_bare(const char *name)
{
	return demangle(name, BARE, NULL);
}

/* gcc gives no mangled name to an inlined template that is local to its file, only "f<int>". */
static bool is_plain_template_name(const char *name)
{
	size_t length = strcspn(name, " .:/~<");

	if (!op_has_suffix(name, ">"))
		return false;
	return op_after_prefix(name, "operator") || (length && name[length] == '<');
}

/* In Rust's legacy symbols, "..cold" is a module or an item of that name. */
static bool is_cold_part(const char *name)
{
	for (const char *at = name; (at = strstr(at, ".cold")); at++) {
		if (at > name && at[-1] != '.' && strchr(".@", at[strlen(".cold")]))
			return true;
	}
	return false;
}

/* Keeps "@plt" and marks a cold part, so that both stay distinct from the function itself. */
static char *brief_name(const char *name)
{
	const struct language *language = NULL;
	auto_free char *bare = demangle(name, BARE, &language);

	if (!bare)
		return is_plain_template_name(name) ? op_brief_cxx_name(name) : NULL;

	auto_free char *brief = language->make_brief(bare);

	return op_format("%s%s%s", brief, is_cold_part(name) ? " [cold]" : "",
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
