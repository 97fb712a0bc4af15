/*
 * A symbol is     UNIT [ "$_$" { CLASS "_$_" } [ ROUTINE ] ] "_$$_" ROUTINE
 * and a routine   NAME { "$" TYPE } [ "$$" RESULT ]
 *
 * The first routine is the one that encloses a nested routine. A checksum stands in for the
 * arguments of a generic, and for a long list of parameters; we show it after a "#".
 */
#include "libop/image/pascal_names.h"

#include <ctype.h>

#include "libutil/text.h"

#define BEFORE_SCOPE "$_$"
#define AFTER_CLASS "_$_"
#define BEFORE_ROUTINE "_$$_"
#define OPEN_ARRAY "array_of_"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum { CHECKSUM_DIGITS = 8 };

/* Names that the compiler makes up are in small letters. */
static const struct {
	const char *mangled;
	const char *shown;
} special_names[] = {
	{ "$plus", "operator+" },
	{ "$minus", "operator-" },
	{ "$star", "operator*" },
	{ "$slash", "operator/" },
	{ "$starstar", "operator**" },
	{ "$assign", "operator:=" },
	{ "$equal", "operator=" },
	{ "$not_equal", "operator<>" },
	{ "$lower", "operator<" },
	{ "$lower_or_equal", "operator<=" },
	{ "$greater", "operator>" },
	{ "$greater_or_equal", "operator>=" },
	{ "$sym_diff", "operator><" },
	{ "$and", "operator and" },
	{ "$or", "operator or" },
	{ "$xor", "operator xor" },
	{ "$not", "operator not" },
	{ "$div", "operator div" },
	{ "$mod", "operator mod" },
	{ "$shl", "operator shl" },
	{ "$shr", "operator shr" },
	{ "$in", "operator in" },
	{ "$explicit", "operator explicit" },
	{ "$enumerator", "operator enumerator" },
	{ "$create", "class constructor" },
	{ "$destroy", "class destructor" },
	{ "init", "initialization" },
	{ "finalize", "finalization" },
	{ "init_implicit", "implicit initialization" },
	{ "finalize_implicit", "implicit finalization" },
};

static const char *checksum_after(const char *text, const char *prefix)
{
	const char *digits = op_after_prefix(text, prefix);

	return digits && strspn(digits, DIGITS "ABCDEF") == CHECKSUM_DIGITS ? digits : NULL;
}

/* Copies an identifier, with a generic's "$COUNT$CRC...". Returns what follows, or NULL. */
static const char *copy_identifier(struct op_buffer *out, const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	const char *rest = text + length;

	if (!length || isdigit((unsigned char)*text) || (*rest && *rest != '$'))
		return NULL;
	op_buffer_append(out, text, length);

	size_t count_digits = *rest ? strspn(rest + 1, DIGITS) : 0;

	/* Without a count, the checksum stands for the end of a name that was cut short. */
	if (!count_digits)
		return checksum_after(rest, "$CRC") ? NULL : rest;

	const char *checksum = checksum_after(rest + 1 + count_digits, "$CRC");

	if (!checksum)
		return NULL;
	op_buffer_printf(out, "<#%.*s>", CHECKSUM_DIGITS, checksum);
	return checksum + CHECKSUM_DIGITS;
}

static const char *after_word(const char *text, const char *word)
{
	const char *rest = op_after_prefix(text, word);

	return rest && (!*rest || *rest == '$') ? rest : NULL;
}

static const char *copy_routine_name(struct op_buffer *out, const char *text)
{
	for (size_t i = 0; i < OP_COUNT_OF(special_names); i++) {
		const char *rest = after_word(text, special_names[i].mangled);

		if (rest) {
			op_buffer_printf(out, "%s", special_names[i].shown);
			return rest;
		}
	}
	return copy_identifier(out, text);
}

static const char *copy_type(struct op_buffer *out, const char *text)
{
	static const char *const keywords[][2] = { { "formal", "untyped" },
						   { "file", "file" },
						   { "const", "const" } };

	if (op_after_prefix(text, OPEN_ARRAY)) {
		op_buffer_printf(out, "array of ");
		text += strlen(OPEN_ARRAY);
	}
	for (size_t i = 0; i < OP_COUNT_OF(keywords); i++) {
		const char *rest = after_word(text, keywords[i][0]);

		if (rest) {
			op_buffer_printf(out, "%s", keywords[i][1]);
			return rest;
		}
	}
	return copy_identifier(out, text);
}

static void copy_parameters(struct op_buffer *out, const char *text)
{
	auto_buffer struct op_buffer types = { 0 };
	const char *checksum = checksum_after(text, "$crc");

	if (checksum) {
		op_buffer_printf(out, "(#%.*s)", CHECKSUM_DIGITS, checksum);
		return;
	}
	while (text && text[0] == '$' && text[1] && text[1] != '$') {
		if (types.count)
			op_buffer_printf(&types, ", ");
		text = copy_type(&types, text + 1);
	}
	op_buffer_printf(out, "(%s)", text ? op_buffer_text(&types) : "...");
}

/*
 * Several enclosing routines are joined by an underscore, which may also be part of a type's name.
 * So if the parameters hold one, we cannot tell how many routines there are.
 */
static bool may_hide_a_routine(const char *parameters)
{
	for (const char *at = parameters; *at; at++) {
		if (op_after_prefix(at, OPEN_ARRAY))
			at += strlen(OPEN_ARRAY) - 1;
		else if (*at == '_')
			return true;
	}
	return false;
}

/* Copies the classes and the enclosing routine, each with a dot after it. It cuts scope up. */
static bool copy_scope(struct op_buffer *out, char *scope)
{
	for (char *end; (end = strstr(scope, AFTER_CLASS)); scope = end + strlen(AFTER_CLASS)) {
		*end = '\0';

		const char *rest = copy_identifier(out, scope);

		if (!rest || *rest)
			return false;
		op_buffer_printf(out, ".");
	}
	if (!*scope)
		return true;

	const char *parameters = copy_routine_name(out, scope);

	op_buffer_printf(out, ".");
	return parameters && !may_hide_a_routine(parameters);
}

/* A program, unlike a unit, has "P$" before its name. A unit's name may have dots. */
static bool copy_unit(struct op_buffer *out, const char *unit)
{
	const char *name = op_after_prefix(unit, "P$") ?: unit;

	op_buffer_printf(out, "%s.", name);
	return *name && !name[strspn(name, NAME_CHARACTERS ".")];
}

/* The routines that start and end a unit have a second symbol of this form. */
static char *name_unit_section(const char *symbol)
{
	auto_buffer struct op_buffer out = { 0 };
	const char *initialized = op_after_prefix(symbol, "INIT" BEFORE_SCOPE);
	const char *unit = initialized ?: op_after_prefix(symbol, "FINALIZE" BEFORE_SCOPE);

	if (!unit || !copy_unit(&out, unit))
		return NULL;
	return op_format("%s%s", op_buffer_text(&out),
			 initialized ? "initialization" : "finalization");
}

char *op_demangle_pascal(const char *symbol, bool with_parameters)
{
	const char *separator = strstr(symbol, BEFORE_ROUTINE);

	if (!separator)
		return name_unit_section(symbol);
	if (strstr(separator + 1, BEFORE_ROUTINE))
		return NULL;

	auto_buffer struct op_buffer out = { 0 };
	auto_free char *unit = op_strndup(symbol, (size_t)(separator - symbol));
	char *scope = strstr(unit, BEFORE_SCOPE);

	if (scope)
		*scope = '\0';
	if (!copy_unit(&out, unit) || (scope && !copy_scope(&out, scope + strlen(BEFORE_SCOPE))))
		return NULL;

	const char *parameters = copy_routine_name(&out, separator + strlen(BEFORE_ROUTINE));

	if (!parameters)
		return NULL;

	/* A lone "$" ends the name of a unit's section, which is not called like a routine. */
	if (with_parameters && strcmp(parameters, "$") != 0)
		copy_parameters(&out, parameters);
	return op_strdup(op_buffer_text(&out));
}
