/* Words, lists and lines as people type them. */
#ifndef LIBUTIL_TEXT_H
#define LIBUTIL_TEXT_H

#include <stdbool.h>

#include "libutil/buffer.h"

/* A list of strings, which it owns. */
struct op_words {
	OP_VECTOR_FIELDS(char *);
};

void op_words_add(struct op_words *words, const char *word);
bool op_words_contain(const struct op_words *words, const char *word);
void op_words_sort(struct op_words *words);
void op_words_deinit(struct op_words *words);
#define auto_words op_auto(op_words_deinit)

/* Adds the items of a comma list, trimmed, leaving out empty ones. "\," is a comma. */
void op_words_add_list(struct op_words *words, const char *list);

/* The caller frees the result. */
char *op_words_join(const struct op_words *words, const char *separator);

/*
 * Turns a comma list of names, in any letter case, into bits: names[i] sets bit i. The array ends
 * with NULL. The error lists the choices.
 */
int op_parse_choices(const char *list, const char *const names[], unsigned *bits,
		     struct op_error *err);

/* The index of word in names, by the same rules; or -1 and an error. */
int op_parse_choice(const char *word, const char *const names[], struct op_error *err);

/* What follows prefix in text, or NULL if text does not start with it. */
const char *op_after_prefix(const char *text, const char *prefix);
bool op_has_suffix(const char *text, const char *suffix);

/* Cuts white space from both ends, in place. */
char *op_trim(char *text);

/* Cuts the next blank-separated word from *rest, in place. NULL at the end. */
char *op_next_word(char **rest);

/* An iterator over the lines of a hand-edited text file. It modifies the text in place. */
struct op_lines {
	char *rest;
	unsigned number; /* of the line last returned */
};

/* Skips a byte order mark. Fails on text with NUL bytes, such as UTF-16. */
int op_lines_init(struct op_lines *lines, struct op_buffer *text, struct op_error *err);

/* The next line that is neither blank nor a # comment, trimmed; NULL at the end. */
char *op_lines_next(struct op_lines *lines);

#endif
