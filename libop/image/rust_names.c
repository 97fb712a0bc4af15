#include "libop/image/rust_names.h"

#include <ctype.h>

#include "libutil/text.h"
#include "libutil/utf8.h"

#define HEX_DIGITS "0123456789abcdef"

enum { HASH_DIGITS = 16, MOST_CHARACTER_DIGITS = 6 };

/* The compiler writes both ":" and "-" as a dot. */
static const struct {
	const char *escape;
	const char *meaning;
} escapes[] = {
	{ "..", "::" },	 { ".$GT$", "->" }, { "$LT$", "<" }, { "$GT$", ">" }, { "$LP$", "(" },
	{ "$RP$", ")" }, { "$RF$", "&" },   { "$BP$", "*" }, { "$SP$", "@" }, { "$C$", "," },
};

/* Decodes "$uf6$", which is a code point in hex. Returns what follows, or NULL. */
static const char *decode_code_point(struct op_buffer *out, const char *text)
{
	const char *digits = op_after_prefix(text, "$u");
	size_t count = digits ? strspn(digits, HEX_DIGITS) : 0;

	if (!count || count > MOST_CHARACTER_DIGITS || digits[count] != '$')
		return NULL;

	uint32_t character = (uint32_t)strtoul(digits, NULL, 16);
	bool is_surrogate = character >= 0xd800 && character <= 0xdfff;

	if (is_surrogate || character > 0x10ffff || !op_is_printable(character))
		return NULL;
	op_utf8_append(out, character);
	return digits + count + 1;
}

/* Decodes one character or escape. Returns what follows, or NULL. */
static const char *decode_next(struct op_buffer *out, const char *text)
{
	for (size_t i = 0; i < OP_COUNT_OF(escapes); i++) {
		const char *rest = op_after_prefix(text, escapes[i].escape);

		if (rest) {
			op_buffer_printf(out, "%s", escapes[i].meaning);
			return rest;
		}
	}
	if (*text == '$')
		return decode_code_point(out, text);
	op_buffer_append(out, text, 1);
	return text + 1;
}

/* Decodes a length and an identifier. Returns what follows, or NULL. */
static const char *decode_component(struct op_buffer *out, const char *text)
{
	char *start;
	size_t length = strtoul(text, &start, 10);

	if (!isdigit((unsigned char)*text) || !length || strnlen(start, length) < length)
		return NULL;

	auto_free char *identifier = op_strndup(start, length);

	/* An underscore is put before an identifier that would start with an escape. */
	const char *at = op_after_prefix(identifier, "_$") ? identifier + 1 : identifier;

	while (at && *at)
		at = decode_next(out, at);
	return at ? start + length : NULL;
}

static bool is_final_hash(const char *text)
{
	const char *digits = op_after_prefix(text, "17h");

	if (!digits || strspn(digits, HEX_DIGITS) != HASH_DIGITS)
		return false;
	return strcmp(digits + HASH_DIGITS, "E") == 0 ||
	       op_after_prefix(digits + HASH_DIGITS, "E.");
}

char *op_demangle_legacy_rust(const char *symbol)
{
	auto_buffer struct op_buffer out = { 0 };
	const char *at = strstr(symbol, "17h") ? op_after_prefix(symbol, "_ZN") : NULL;

	while (at && !is_final_hash(at)) {
		if (out.count)
			op_buffer_printf(&out, "::");
		at = decode_component(&out, at);
	}
	return at && out.count ? op_strdup(op_buffer_text(&out)) : NULL;
}
