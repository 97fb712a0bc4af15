#include "libop/image/brief_names.h"

#include <ctype.h>

#include "libutil/text.h"

/*
 * A step copies or drops the next piece of a name, and returns what follows it. Like the functions
 * below that skip a bracket, it returns NULL if the bracket is never closed.
 */
typedef const char *step_function(struct op_buffer *out, const char *at);

static char *rewrite(const char *name, step_function *step)
{
	auto_buffer struct op_buffer out = { 0 };
	const char *at = name;

	while (at && *at)
		at = step(&out, at);
	return op_strdup(at ? op_buffer_text(&out) : name);
}

static const char *copy(struct op_buffer *out, const char *at, const char *end)
{
	if (end)
		op_buffer_append(out, at, (size_t)(end - at));
	return end;
}

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '$' ||
	       (unsigned char)character >= 0x80;
}

static char last_character(const struct op_buffer *out)
{
	return (char)(out->count ? out->items[out->count - 1] : ' ');
}

/* An operator's brackets are part of its name. Longer signs come first. */
static const char *after_operator_sign(const char *at)
{
	static const char *const signs[] = { "<=>", "<<=", ">>=", "<<", ">>", "<=",
					     ">=",  "->",  "()",  "<",	">" };

	for (size_t i = 0; i < OP_COUNT_OF(signs); i++) {
		if (op_after_prefix(at, signs[i]))
			return at + strlen(signs[i]);
	}
	return at;
}

/* Skips a word, an operator's name, an arrow, a quoted value, or else one character. */
static const char *after_token(const char *at)
{
	const char *end = at;

	while (is_in_word(*end))
		end++;
	if (end > at)
		return op_after_prefix(at, "operator") == end ? after_operator_sign(end) : end;
	if (op_after_prefix(at, "->"))
		return at + 2;
	if (at[0] == '\'' && at[1] && at[2] == '\'')
		return at + 3;
	end = *at == '"' ? strchr(at + 1, '"') : NULL;
	return (end ?: at) + 1;
}

static const char *after_parentheses(const char *at)
{
	for (size_t depth = 0; *at; at = after_token(at)) {
		depth += *at == '(';
		if (*at == ')' && !--depth)
			return at + 1;
	}
	return NULL;
}

/* Within parentheses, "<" and ">" may be comparisons. */
static const char *after_angle_brackets(const char *at)
{
	for (size_t depth = 0; at && *at;
	     at = *at == '(' ? after_parentheses(at) : after_token(at)) {
		depth += *at == '<';
		if (*at == '>' && !--depth)
			return at + 1;
	}
	return NULL;
}

static const char *after_qualifier(const char *at)
{
	static const char *const qualifiers[] = { " const", " volatile",  " restrict", " &&",
						  " &",	    " immutable", " shared",   " inout" };

	for (size_t i = 0; i < OP_COUNT_OF(qualifiers); i++) {
		const char *rest = op_after_prefix(at, qualifiers[i]);

		if (rest && !is_in_word(*rest))
			return rest;
	}
	return NULL;
}

static const char *after_parameters(const char *at)
{
	at = after_parentheses(at);
	while (at && after_qualifier(at))
		at = after_qualifier(at);
	return at;
}

static const char *drop_template_arguments(struct op_buffer *out, const char *at)
{
	op_buffer_printf(out, "<>");
	return after_angle_brackets(at);
}

/*
 * Keeps "(anonymous namespace)", and the parentheses of a type such as "void (*)(int)" in the name
 * of a conversion operator. Parameters are the ones that directly follow a name.
 */
static const char *step_over_parentheses(struct op_buffer *out, const char *at)
{
	if (!strchr(" :", last_character(out)))
		return after_parameters(at);

	const char *end = after_parentheses(at);

	return copy(out, at, end && *end == '(' ? after_parentheses(end) : end);
}

static const char *step_in_cxx(struct op_buffer *out, const char *at)
{
	if (*at == '<')
		return drop_template_arguments(out, at);
	if (*at == '(')
		return step_over_parentheses(out, at);
	if (op_after_prefix(at, "[abi:")) {
		const char *end = strchr(at, ']');

		return end ? end + 1 : NULL;
	}
	return copy(out, at, after_token(at));
}

/* The brackets of "<T as Trait>::f" and "slice::<impl [T]>::f" say whose function it is. */
static const char *step_in_rust(struct op_buffer *out, const char *at)
{
	if (op_after_prefix(at, "::<") && !op_after_prefix(at, "::<impl "))
		return drop_template_arguments(out, at + strlen("::"));
	if (*at == '<' && is_in_word(last_character(out)))
		return drop_template_arguments(out, at);
	return copy(out, at, after_token(at));
}

static const char *step_in_bare_d(struct op_buffer *out, const char *at)
{
	if (op_after_prefix(at, "!("))
		return copy(out, at, after_parentheses(at));

	/* "this(this)" is the name of the postblit, which is not the constructor "this". */
	if (op_after_prefix(at, "this(this)"))
		return copy(out, at, after_parentheses(at));
	return *at == '(' ? after_parameters(at) : copy(out, at, after_token(at));
}

static const char *step_in_d(struct op_buffer *out, const char *at)
{
	if (!op_after_prefix(at, "!("))
		return step_in_bare_d(out, at);
	op_buffer_printf(out, "!()");
	return after_parentheses(at);
}

char *op_brief_cxx_name(const char *name)
{
	return rewrite(name, step_in_cxx);
}

char *op_brief_rust_name(const char *name)
{
	return rewrite(name, step_in_rust);
}

char *op_brief_d_name(const char *name)
{
	return rewrite(name, step_in_d);
}

char *op_bare_d_name(const char *name)
{
	return rewrite(name, step_in_bare_d);
}
