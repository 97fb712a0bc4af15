#include "libutil/escape.h"

#include "libutil/text.h"
#include "libutil/utf8.h"

/* Returns the byte length of the first character if it is printable, or else 0. */
static size_t printable_length(const char *text)
{
	uint32_t character = 0;
	size_t length = op_utf8_decode(text, &character);

	return op_is_printable(character) ? length : 0;
}

/* Returns the byte length of text's printable prefix, and adds its characters to *characters. */
static size_t printable_run(const char *text, size_t *characters)
{
	size_t run = 0;
	size_t length;

	while ((length = text[run] >= ' ' && text[run] <= '~' ? 1 : printable_length(text + run))) {
		run += length;
		++*characters;
	}
	return run;
}

void op_escape_for_terminal(struct op_buffer *out, const char *text)
{
	size_t characters = 0;

	while (*text) {
		size_t run = printable_run(text, &characters);

		op_buffer_append(out, text, run);
		text += run;
		if (*text)
			op_buffer_printf(out, "\\x%02x", (unsigned char)*text++);
	}
}

size_t op_print_escaped(FILE *out, const char *text)
{
	size_t characters = 0;

	while (*text) {
		size_t run = printable_run(text, &characters);

		fwrite(text, 1, run, out);
		text += run;
		if (*text)
			characters += (size_t)fprintf(out, "\\x%02x", (unsigned char)*text++);
	}
	return characters;
}

void op_print_escaped_with_tabs(FILE *out, const char *text)
{
	auto_free char *copy = op_strdup(text);

	for (char *rest = copy; rest;) {
		op_print_escaped(out, strsep(&rest, "\t"));
		if (rest)
			putc_unlocked('\t', out);
	}
}

void op_print_wrapped(FILE *out, const char *text, size_t column, size_t indent, size_t width)
{
	auto_free char *copy = op_strdup(text);
	char *rest = copy;
	bool first = true;

	for (const char *word; (word = op_next_word(&rest)); first = false) {
		if (!first && column + 1 + strlen(word) > width) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (!first) {
			fputc(' ', out);
			column++;
		}
		column += op_print_escaped(out, word);
	}
	fputc('\n', out);
}

char *op_shell_line(const char *const words[], size_t count)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=:,./@%";
	struct op_buffer line = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *word = words[i];
		const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";

		op_buffer_printf(&line, "%s%s", i ? " " : "", quote);
		for (; *word; word++) {
			if (*word == '\'')
				op_buffer_printf(&line, "'\\''");
			else
				op_buffer_append(&line, word, 1);
		}
		op_buffer_printf(&line, "%s", quote);
	}
	return op_buffer_text(&line);
}
