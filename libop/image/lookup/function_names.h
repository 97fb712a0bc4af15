/* Matches the function name that a user typed against symbol names. */
#ifndef LIBOP_IMAGE_LOOKUP_FUNCTION_NAMES_H
#define LIBOP_IMAGE_LOOKUP_FUNCTION_NAMES_H

#include "libop/image/lookup/functions.h"
#include "libutil/text.h"

struct op_wanted_name {
	char *file; /* from FILE:NAME, or NULL */
	const char *name;
	/* A substring of any symbol that can match, as a quick filter; may be "". */
	char *identifier;
};

/* Borrows text. */
struct op_wanted_name op_wanted_name_parse(const char *text);
void op_wanted_name_deinit(struct op_wanted_name *wanted);

/* Whether the FILE: part, if any, matches. "libc" and "libc.so" both match libc.so.6. */
bool op_wanted_name_allows(const struct op_wanted_name *wanted, const struct op_code_file *file);

/* Matches the symbol as it is, or demangled with or without parameters. Clones (f.isra.0) match. */
bool op_wanted_name_matches(const struct op_wanted_name *wanted, const char *symbol);

/* Returns the demangled name without any clone suffix. The caller frees it. */
char *op_function_title(const char *symbol);

/* Adds the titles of the few functions whose names are closest to the wanted one. */
void op_list_near_names(const struct op_wanted_name *wanted, const struct op_loaded_files *loaded,
			struct op_words *titles);

#endif
