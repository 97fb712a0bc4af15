/* Makes any text safe to show on a terminal, or to paste into a shell. */
#ifndef LIBUTIL_ESCAPE_H
#define LIBUTIL_ESCAPE_H

#include "libutil/buffer.h"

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
