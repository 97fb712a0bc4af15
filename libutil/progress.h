/* A progress line on stderr. It appears once a command has run for a second. */
#ifndef LIBUTIL_PROGRESS_H
#define LIBUTIL_PROGRESS_H

#include "libutil/error.h"

/* Does nothing unless stderr is a terminal. */
void op_progress_begin(void);

/* Sets the text of the line. It is cheap, and does nothing without op_progress_begin. */
void op_progress(const char *format, ...) OP_PRINTF(1);

/* Erases the line. Calling it more than once is safe. */
void op_progress_end(void);

#endif
