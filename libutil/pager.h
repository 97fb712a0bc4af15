/* Shows long output in the user's pager. */
#ifndef LIBUTIL_PAGER_H
#define LIBUTIL_PAGER_H

#include <stdbool.h>

/* All zeros is a pager that is not in use. */
struct op_pager {
	const char *command;
	int text;
	int saved_stdout;
	int saved_stderr; /* -1 if it is no terminal, and so is left alone */
};

/*
 * If stdout is a terminal, this collects all that follows on it, and the messages too. The pager is
 * $OPSCOPE_PAGER, else $PAGER, else less. An empty one, or "cat", is none.
 */
void op_pager_begin(struct op_pager *pager);

/* Runs the pager. If there is no such program, the text goes straight to the terminal. */
void op_pager_end(struct op_pager *pager);

#endif
