/* Words, lists and lines as people type them, and text that is safe to show. */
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

/* Returns the Levenshtein distance, ignoring letter case. */
size_t op_edit_distance(const char *a, const char *b);

/* Decodes the first character and returns its byte length, or 0 if it is not valid UTF-8. */
size_t op_utf8_decode(const char *text, uint32_t *character);

/* A number that is no character becomes U+FFFD. */
void op_utf8_append(struct op_buffer *text, uint32_t character);

/* False for control characters, and for those that reorder or break a line. */
bool op_is_printable(uint32_t character);

/* Appends text with control characters, direction overrides and invalid UTF-8 as \xNN. */
void op_escape_for_terminal(struct op_buffer *out, const char *text);

/* Writes text with the same escapes, and returns the number of characters written. */
size_t op_print_escaped(FILE *out, const char *text);

/* Like op_print_escaped, but keeps tabs, for lines of source code. */
void op_print_escaped_with_tabs(FILE *out, const char *text);

/* Writes words, breaking lines before column "width" and indenting the later ones. */
void op_print_wrapped(FILE *out, const char *text, size_t column, size_t indent, size_t width);

/* Joins the words into a command line with shell quoting. The caller frees the result. */
char *op_shell_line(const char *const words[], size_t count);

#endif
