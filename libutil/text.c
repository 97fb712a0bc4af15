#include "libutil/text.h"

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
