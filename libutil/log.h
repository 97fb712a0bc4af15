/* One-line messages on stderr, after the program's name. Safe from any thread. */
#ifndef LIBUTIL_LOG_H
#define LIBUTIL_LOG_H

#include <stdbool.h>

#include "libutil/error.h"

/* The message is escaped, so it may hold names from other programs. */
void op_log(const char *format, ...) OP_PRINTF(1);

/* Only under --verbose. */
void op_debug(const char *format, ...) OP_PRINTF(1);

void op_log_set_verbose(bool verbose);

/* For a log file: start each line with the date and time. */
void op_log_set_timestamps(bool timestamps);

/* While a status line is on the terminal, this makes each message erase that line first. */
void op_log_set_wiping(bool wiping);

#endif
