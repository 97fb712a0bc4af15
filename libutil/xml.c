#include "libutil/xml.h"

#include <inttypes.h>

#include "libutil/escape.h"
#include "libutil/text.h"

static const struct {
	const char *raw;
	const char *written;
} replacements[] = {
	{ "&", "&amp;" },
	{ "<", "&lt;" },
	{ ">", "&gt;" },
	{ "\"", "&quot;" },

	/* U+FFFE and U+FFFF are valid UTF-8, but not characters of XML. */
	{ "\xef\xbf\xbe", "\\xef\\xbf\\xbe" },
	{ "\xef\xbf\xbf", "\\xef\\xbf\\xbf" },
};

/* Writes the first character, escaped if need be, and returns the rest of the text. */
static const char *write_one(FILE *out, const char *text)
{
	for (size_t i = 0; i < OP_COUNT_OF(replacements); i++) {
		const char *rest = op_after_prefix(text, replacements[i].raw);

		if (rest) {
			fputs(replacements[i].written, out);
			return rest;
		}
	}
	fputc(*text, out);
	return text + 1;
}

static void write_line(FILE *out, const char *line)
{
	auto_buffer struct op_buffer printable = { 0 };

	op_escape_for_terminal(&printable, line);
	for (const char *at = op_buffer_text(&printable); *at;) {
		size_t plain = strcspn(at, "&<>\"\xef");

		fwrite(at, 1, plain, out);
		at = at[plain] ? write_one(out, at + plain) : at + plain;
	}
}

static void write_escaped(FILE *out, const char *text)
{
	auto_free char *copy = op_strdup(text);

	for (char *rest = copy; rest;) {
		write_line(out, strsep(&rest, "\n"));
		if (rest)
			fputs("&#10;", out);
	}
}

void op_xml_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	write_escaped(out, value);
	fputc('"', out);
}

void op_xml_number(FILE *out, const char *name, uint64_t value)
{
	fprintf(out, " %s=\"%" PRIu64 "\"", name, value);
}
