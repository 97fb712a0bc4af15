/* Running other programs, and redirecting the standard streams. */
#ifndef LIBUTIL_PROGRAM_H
#define LIBUTIL_PROGRAM_H

#include <sys/types.h>

#include "libutil/text.h"

/* A shell's statuses for a program that it cannot run. */
enum { OP_STATUS_NOT_EXECUTABLE = 126, OP_STATUS_NOT_FOUND = 127 };

/* A shell's status for a program that a signal has killed is this plus the signal's number. */
enum { OP_STATUS_KILLED = 128 };

/* Turns a status from waitpid into the one that a shell gives. */
int op_shell_status(int wait_status);

/* The first three are descriptors for its standard streams. With 0 it shares ours. */
struct op_program_options {
	int input;
	int output;
	int errors;
	bool is_helper; /* the terminal's signals do not reach it, and it ends if we do */
};

/*
 * Starts the program whose path is the first word, with no signals blocked. Returns -1 on failure.
 */
pid_t op_start_program(const struct op_words *words, const struct op_program_options *options,
		       struct op_error *err);

/* Returns the exit status as a shell gives it. While we wait, Ctrl-C affects only that program. */
int op_wait_for_program(pid_t pid);

/* Returns the path of the tool that is installed beside this one. The caller frees it. */
char *op_sibling_tool(const char *name);

/* Returns a copy of what the stream was, for op_restore_stream, or -1 if it was left alone. */
int op_redirect(int stream, int to);
void op_restore_stream(int stream, int *saved);

#endif
