/* Command lines through popt, with one style of help and of errors for every tool. */
#ifndef LIBUTIL_COMMAND_LINE_H
#define LIBUTIL_COMMAND_LINE_H

#include <popt.h>
#include <stdbool.h>

#include "libutil/text.h"

/* A tool's own ids start at OP_OPTION_FIRST. */
enum {
	OP_OPTION_HELP = 1,
	OP_OPTION_USAGE,
	OP_OPTION_VERSION,
	OP_OPTION_OBSOLETE, /* a flag of OProfile's that is accepted with a notice */
	OP_OPTION_FIRST,
};

/* Rows of a popt table. A row whose help is NULL is left out of --help. */
#define OP_FLAG(name, letter, id, help)                           \
	{                                                         \
		name, letter, POPT_ARG_NONE, NULL, id, help, NULL \
	}
#define OP_VALUE(name, letter, id, value, help)                      \
	{                                                            \
		name, letter, POPT_ARG_STRING, NULL, id, help, value \
	}
#define OP_OPTIONAL_VALUE(name, letter, id, value, help)                                     \
	{                                                                                    \
		name, letter, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, id, help, value \
	}

/*
 * An option that came after the first release. An abbreviation that fits an older option too keeps
 * meaning that one. popt ignores this flag, since it is only for the help that popt would print.
 */
#define OP_IS_LATER POPT_ARGFLAG_SHOW_DEFAULT
#define OP_LATER_FLAG(name, id, help)                                      \
	{                                                                  \
		name, 0, POPT_ARG_NONE | OP_IS_LATER, NULL, id, help, NULL \
	}
#define OP_LATER_VALUE(name, id, value, help)                                 \
	{                                                                     \
		name, 0, POPT_ARG_STRING | OP_IS_LATER, NULL, id, help, value \
	}

/* A flag that can also be written --NAME=on or --NAME=off. It never takes the next word. */
#define OP_SWITCH(name, id, help) OP_SWITCH_WITH_LETTER(name, 0, id, help)
#define OP_SWITCH_WITH_LETTER(name, letter, id, help)                               \
	{                                                                           \
		name, letter, POPT_ARG_NONE | OP_IS_LATER, NULL, id, help, "on|off" \
	}
#define OP_GROUP(title, table)                                                   \
	{                                                                        \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, title, NULL \
	}

struct op_command {
	const char *usage; /* what follows the tool's name */
	const char *summary;
	const struct poptOption *options; /* a table of OP_GROUP rows */
	const char *epilogue; /* printed as it is; ends with examples */
	bool options_end_at_first_word;

	/* Applies one option. value is NULL for a flag. Errors get the option's name in front. */
	int (*handle)(void *state, int id, const char *value, struct op_error *err);
};

enum op_parse_result { OP_PARSE_FAILED = -1, OP_PARSE_RUN, OP_PARSE_ANSWERED };

/*
 * Calls the handler for each option and collects the other words, or refuses them if words is NULL.
 * A long option may be cut to a unique prefix. OP_PARSE_ANSWERED means that help or the version
 * was printed.
 */
enum op_parse_result op_command_parse(const struct op_command *command, int argc, char **argv,
				      void *state, struct op_words *words, struct op_error *err);

void op_command_print_help(const struct op_command *command, FILE *out);

/* The tool's name and its arguments, with spaces between. The caller frees it. */
char *op_typed_command(int argc, char **argv);

void op_note_obsolete_option(const char *name);

/* Flushes the output. It fails if any write to it has failed, or if an I/O fault was recorded. */
int op_flush_output(FILE *out, struct op_error *err);

/* Closes the output unless it is stdout. result is that of writing it, whose error is kept. */
int op_close_output(FILE *out, int result, struct op_error *err);

/* Flushes the output, and then closes it. */
int op_finish_output(FILE *out, struct op_error *err);

#endif
