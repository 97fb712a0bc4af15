#include "libop/image/d_names.h"

#include <ctype.h>

#include "libop/image/demangler_library.h"
#include "libutil/text.h"

#define RETURN_SCOPE "NkM"
#define SCOPE_RETURN "MNk"

/* libiberty recurses for each level of a type, and a level can be a single letter. */
enum { LONGEST_SYMBOL = 4096, LONGEST_EXPANSION = 1 << 22 };

/*
 * A back reference is "Q" and a distance in base 26, whose last digit is a small letter. Returns
 * the distance, or 0 if none starts at this position.
 */
static size_t back_reference_at(const char *symbol, size_t position)
{
	const char *digit = symbol + position + 1;
	size_t distance = 0;

	if (symbol[position] != 'Q')
		return 0;
	for (; *digit >= 'A' && *digit <= 'Z' && distance <= position; digit++)
		distance = distance * 26 + (size_t)(*digit - 'A');
	if (*digit < 'a' || *digit > 'z')
		return 0;
	distance = distance * 26 + (size_t)(*digit - 'a');
	return distance <= position ? distance : 0;
}

/*
 * A reference to a type repeats the references within that type, so a short symbol can stand for
 * terabytes. The type ends before the reference to it, which gives an upper bound. References to
 * identifiers, which start with a digit, do not nest.
 */
static bool may_expand_too_far(const char *symbol, size_t length)
{
	auto_free size_t *expansion_before = op_alloc(length + 1, sizeof(*expansion_before));

	for (size_t i = 0; i < length; i++) {
		size_t target = i - back_reference_at(symbol, i);
		size_t repeated = isdigit((unsigned char)symbol[target]) ?
					  0 :
					  expansion_before[i] - expansion_before[target];

		expansion_before[i + 1] = expansion_before[i] + 1 + repeated;
		if (expansion_before[i + 1] > LONGEST_EXPANSION)
			return true;
	}
	return false;
}

/* The two words have the same length. */
static void replace_all(char *text, const char *word, const char *replacement)
{
	for (char *at = text; (at = strstr(at, word));) {
		for (const char *letter = replacement; *letter; letter++)
			*at++ = *letter;
	}
}

/* libiberty knows the parameter "scope return", but not "return scope", so swap there and back. */
static char *demangle_with_return_scope(const char *symbol)
{
	if (!strstr(symbol, RETURN_SCOPE) || strstr(symbol, SCOPE_RETURN))
		return NULL;

	auto_free char *swapped = op_strdup(symbol);

	replace_all(swapped, RETURN_SCOPE, SCOPE_RETURN);

	auto_free char *name = dlang_demangle(swapped, DMGL_DLANG);

	/* If the letters are still there, they were part of an identifier. */
	if (!name || strstr(name, SCOPE_RETURN))
		return NULL;
	replace_all(name, "scope return ", "return scope ");
	return op_take(&name);
}

static char *demangle_function(const char *symbol)
{
	size_t length = strlen(symbol);

	if (length > LONGEST_SYMBOL || may_expand_too_far(symbol, length))
		return NULL;
	return dlang_demangle(symbol, DMGL_DLANG) ?: demangle_with_return_scope(symbol);
}

/* A thunk's symbol has one of three prefixes, an offset, and the method's symbol or its rest. */
static char *thunk_target(const char *symbol)
{
	const char *offset = op_after_prefix(symbol, "_DThn") ?: op_after_prefix(symbol, "_DTi");

	if (!offset)
		offset = op_after_prefix(symbol, "_DT");

	size_t digits = offset ? strspn(offset, "0123456789") : 0;

	if (!digits || offset[digits] != '_')
		return NULL;

	const char *rest = offset + digits + 1;

	return op_format("_D%s", rest + (*rest == 'D'));
}

char *op_demangle_d(const char *symbol, bool with_clone_suffix)
{
	if (!op_after_prefix(symbol, "_D"))
		return NULL;

	const char *suffix = strchrnul(symbol, '.');
	auto_free char *stem = op_strndup(symbol, (size_t)(suffix - symbol));
	auto_free char *target = thunk_target(stem);
	auto_free char *name = demangle_function(target ?: stem);
	const char *prefix = target ? "thunk to " : "";

	if (!name)
		return NULL;
	if (*suffix && with_clone_suffix)
		return op_format("%s%s [clone %s]", prefix, name, suffix);
	return op_format("%s%s", prefix, name);
}
