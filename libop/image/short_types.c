#include "libop/image/short_types.h"

#include <ctype.h>

#include "libutil/text.h"

/* Text that is nested deeper than this is copied unchanged, to bound the recursion. */
enum { DEEPEST = 200 };

static const char *const namespaces[] = { "std::__cxx11::", "std::__1::", "std::" };

/* The default template arguments of standard containers, matched whatever their own arguments. */
static const char *const defaults[] = { "std::allocator<", "std::char_traits<",
					"std::less<",	   "std::hash<",
					"std::equal_to<",  "std::default_delete<" };

static const struct {
	const char *whole;
	const char *alias;
} aliases[] = {
	{ "basic_string<char>", "string" },	      { "basic_string<wchar_t>", "wstring" },
	{ "basic_string_view<char>", "string_view" }, { "basic_ostream<char>", "ostream" },
	{ "basic_istream<char>", "istream" },
};

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == ':';
}

static const char *after_namespace(const char *text)
{
	for (size_t i = 0; i < OP_COUNT_OF(namespaces); i++) {
		if (op_after_prefix(text, namespaces[i]))
			return text + strlen(namespaces[i]);
	}
	return text;
}

static bool is_default(const char *argument)
{
	for (size_t i = 0; i < OP_COUNT_OF(defaults); i++) {
		if (after_namespace(argument) != argument &&
		    op_after_prefix(after_namespace(argument), after_namespace(defaults[i])))
			return true;
	}
	return false;
}

static void use_alias(struct op_buffer *out, size_t start)
{
	for (size_t i = 0; i < OP_COUNT_OF(aliases); i++) {
		if (strcmp(op_buffer_text(out) + start, aliases[i].whole) == 0) {
			out->count = start;
			op_buffer_printf(out, "%s", aliases[i].alias);
		}
	}
}

static const char *copy_until(struct op_buffer *out, const char *text, const char *ends, int depth);

/* Copies template arguments without trailing defaults. text is after "<"; returns after ">". */
static const char *copy_arguments(struct op_buffer *out, const char *text, bool is_standard,
				  int depth)
{
	text = copy_until(out, text, ",>", depth);

	size_t kept = out->count;

	while (*text == ',') {
		text += 1 + (text[1] == ' ');

		bool is_droppable = is_standard && is_default(text);

		op_buffer_printf(out, ", ");
		text = copy_until(out, text, ",>", depth);
		if (!is_droppable)
			kept = out->count;
	}
	if (!*text)
		return text;
	out->count = kept - (out->items[kept - 1] == ' ');
	op_buffer_printf(out, ">");
	return text + 1;
}

static const char *copy_name(struct op_buffer *out, const char *text, int depth)
{
	const char *name = after_namespace(text);
	size_t start = out->count;
	size_t length = 0;

	while (is_in_name(name[length]))
		length++;
	op_buffer_append(out, name, length);
	if (op_has_suffix(op_buffer_text(out), "operator")) {
		size_t sign = strspn(name + length, "<>=-,");

		op_buffer_append(out, name + length, sign);
		return name + length + sign;
	}
	if (name[length] != '<' || depth > DEEPEST)
		return name + length;
	op_buffer_printf(out, "<");

	const char *rest = copy_arguments(out, name + length + 1, name != text, depth + 1);

	if (name != text)
		use_alias(out, start);
	return rest;
}

static const char *copy_until(struct op_buffer *out, const char *text, const char *ends, int depth)
{
	while (*text && !strchr(ends, *text)) {
		if (is_in_name(*text)) {
			text = copy_name(out, text, depth);
			continue;
		}
		op_buffer_append(out, text++, 1);
		if (text[-1] == '(' && depth <= DEEPEST)
			text = copy_until(out, text, ")", depth + 1);
	}
	return text;
}

char *op_shorten_types(const char *name)
{
	auto_buffer struct op_buffer out = { 0 };

	copy_until(&out, name, "", 0);
	return op_strdup(op_buffer_text(&out));
}
