#include "libutil/text.h"

#include <ctype.h>
#include <strings.h>

#define BLANKS " \t\r\n\v\f"

void op_words_add(struct op_words *words, const char *word)
{
	op_vector_push(words, op_strdup(word));
}

bool op_words_contain(const struct op_words *words, const char *word)
{
	op_each (item, words) {
		if (strcmp(*item, word) == 0)
			return true;
	}
	return false;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void op_words_sort(struct op_words *words)
{
	op_vector_sort(words, compare_words);
}

void op_words_deinit(struct op_words *words)
{
	op_each (word, words)
		free(*word);
	op_vector_deinit(words);
}

void op_words_add_list(struct op_words *words, const char *list)
{
	auto_buffer struct op_buffer item = { 0 };

	for (const char *at = list;; at++) {
		if (at[0] == '\\' && at[1] == ',') {
			op_buffer_append(&item, ++at, 1);
		} else if (*at && *at != ',') {
			op_buffer_append(&item, at, 1);
		} else {
			const char *word = op_trim(op_buffer_text(&item));

			if (*word)
				op_words_add(words, word);
			item.count = 0;
			if (!*at)
				return;
		}
	}
}

char *op_words_join(const struct op_words *words, const char *separator)
{
	struct op_buffer joined = { 0 };

	for (size_t i = 0; i < words->count; i++)
		op_buffer_printf(&joined, "%s%s", i ? separator : "", words->items[i]);
	return op_buffer_text(&joined);
}

int op_parse_choice(const char *word, const char *const names[], struct op_error *err)
{
	for (int i = 0; names[i]; i++) {
		if (strcasecmp(word, names[i]) == 0)
			return i;
	}
	op_error_set(err, 0, "\"%s\" is not one of", word);
	for (int i = 0; names[i]; i++)
		op_error_append(err, "%s %s", i ? "," : "", names[i]);
	return -1;
}

int op_parse_choices(const char *list, const char *const names[], unsigned *bits,
		     struct op_error *err)
{
	auto_words struct op_words words = { 0 };

	op_words_add_list(&words, list);
	if (!words.count)
		op_words_add(&words, list);
	*bits = 0;
	op_each (word, &words) {
		int choice = op_parse_choice(*word, names, err);

		if (choice < 0)
			return -1;
		*bits |= 1U << choice;
	}
	return 0;
}

/* Most texts differ from the prefix at once, so a loop beats strlen and strncmp. */
const char *op_after_prefix(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++) {
		if (*text != *prefix)
			return NULL;
	}
	return text;
}

bool op_has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *op_trim(char *text)
{
	text += strspn(text, BLANKS);

	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

char *op_next_word(char **rest)
{
	char *word = *rest + strspn(*rest, BLANKS);
	char *end = word + strcspn(word, BLANKS);

	*rest = *end ? end + 1 : end;
	*end = '\0';
	return *word ? word : NULL;
}

int op_lines_init(struct op_lines *lines, struct op_buffer *text, struct op_error *err)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	*lines = (struct op_lines){ .rest = op_buffer_text(text) };
	if (strlen(lines->rest) != text->count)
		return op_fail(err, "this is not plain text; save it as UTF-8");
	if (op_after_prefix(lines->rest, byte_order_mark))
		lines->rest += strlen(byte_order_mark);
	return 0;
}

char *op_lines_next(struct op_lines *lines)
{
	while (*lines->rest) {
		char *line = lines->rest;
		char *end = line + strcspn(line, "\r\n");

		lines->rest = *end ? end + 1 : end;
		if (end[0] == '\r' && end[1] == '\n')
			lines->rest++;
		*end = '\0';
		lines->number++;
		line = op_trim(line);
		if (*line && *line != '#')
			return line;
	}
	return NULL;
}

size_t op_edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	auto_free size_t *row = op_alloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			bool same = tolower((unsigned char)*a) == tolower((unsigned char)b[j - 1]);
			size_t replaced = diagonal + !same;
			size_t gap = OP_MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = OP_MIN(replaced, gap);
		}
	}
	return row[length];
}

size_t op_utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80) {
		*character = bytes[0];
		return 1;
	}
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;

	size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*character = code;
	return length;
}

void op_utf8_append(struct op_buffer *text, uint32_t character)
{
	static const uint8_t first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };

	if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = 0xfffd;

	unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	op_buffer_put_fixed(text, first_bits[following] | character >> 6 * following, 1);
	while (following-- > 0)
		op_buffer_put_fixed(text, 0x80 | (character >> 6 * following & 0x3f), 1);
}

bool op_is_printable(uint32_t character)
{
	switch (character) {
	case 0 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x2028 ... 0x202e:
	case 0x2066 ... 0x2069:
		return false;
	default:
		return true;
	}
}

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
