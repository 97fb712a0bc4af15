/* A line on a terminal's stderr that says what a slow command is doing, from its first second on.
 */
#ifndef LIBUTIL_PROGRESS_H
#define LIBUTIL_PROGRESS_H

#include "libutil/error.h"

/* Does nothing unless stderr is a terminal. */
void op_progress_begin(void);

/* Cheap, and harmless if nothing has begun. */
void op_progress(const char *format, ...) OP_PRINTF(1);

/* Wipes the line. It may be called again. */
void op_progress_end(void);

#endif
