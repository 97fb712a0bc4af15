/* Fitting text to a terminal. */
#ifndef LIBUTIL_TERMINAL_H
#define LIBUTIL_TERMINAL_H

#include "libutil/text.h"

/* The columns of the stream's terminal, or 80 if it has none. */
size_t op_terminal_width(FILE *out);

/* Whether stdout is a terminal, and neither TERM nor NO_COLOR says that it wants no colour. */
bool op_terminal_has_colour(void);

/* The columns that escaped text takes. Without a UTF-8 locale, each character counts as one. */
size_t op_text_width(const char *text);

enum op_cut { OP_CUT_END, OP_CUT_MIDDLE };

/*
 * Escapes the text as op_escape_for_terminal does, but makes tabs spaces. If it is then too wide,
 * "..." takes the place of a part. The caller frees the result.
 */
char *op_fit_text(const char *text, size_t width, enum op_cut cut);

#endif
