/* How the name that a user types relates to a symbol's. */
#ifndef DAEMON_TRIGGER_NAMES_H
#define DAEMON_TRIGGER_NAMES_H

#include "daemon/trigger/program.h"
#include "libutil/text.h"

struct op_wanted_name {
	char *file; /* from FILE:NAME, or NULL */
	const char *name;
	char *identifier; /* a part that any mangling of it contains; may be empty */
};

/* Borrows text. */
struct op_wanted_name op_wanted_name_parse(const char *text);
void op_wanted_name_deinit(struct op_wanted_name *wanted);

/* "libc" and "libc.so" both stand for libc.so.6. */
bool op_wanted_name_allows(const struct op_wanted_name *wanted, const struct op_code_file *file);

/* As it is, or demangled with or without parameters; also a compiler's copy, such as f.isra.0. */
bool op_wanted_name_matches(const struct op_wanted_name *wanted, const char *symbol);

/* Demangled, and the same for all copies of a function. The caller frees it. */
char *op_function_title(const char *symbol);

/* The titles of the few functions that are most like it. */
void op_list_near_names(const struct op_wanted_name *wanted, const struct op_loaded_files *loaded,
			struct op_words *titles);

#endif
