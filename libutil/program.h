/* Running other programs. */
#ifndef LIBUTIL_PROGRAM_H
#define LIBUTIL_PROGRAM_H

#include <sys/types.h>

#include "libutil/text.h"

/* Descriptors for its standard streams. With 0, which no option needs, it shares ours. */
struct op_program_options {
	int input;
	int output;
	int errors;
	bool has_own_group; /* so the terminal's signals do not reach it */
};

/* The first word is its path. It starts with no signal blocked or ignored. Fails with -1. */
pid_t op_start_program(const struct op_words *words, const struct op_program_options *options,
		       struct op_error *err);

/* Returns its status as a shell gives it. Meanwhile Ctrl-C is for that program alone. */
int op_wait_for_program(pid_t pid);

/* Returns the path of the tool that is installed beside this one. The caller frees it. */
char *op_sibling_tool(const char *name);

#endif
