/*
 * Where the names of one kind of image come from. A new kind of image is a file here and a row in
 * the table in pp/resolve.c.
 */
#ifndef PP_NAMES_SOURCE_H
#define PP_NAMES_SOURCE_H

#include "libop/image/debug_info.h"
#include "libop/image/symtab.h"
#include "pp/names/finder.h"
#include "pp/profile.h"

/* The naming of one image. */
struct op_naming {
	struct op_profile *profile;
	struct op_finder *finder;
	struct op_profile_image *image;
	const uint64_t *offsets; /* those that need names */
	size_t offset_count;
	bool wants_lines;

	/* What the source finds. */
	struct op_symtab symtab;
	uint64_t address_shift; /* from the symtab's addresses to those of the DWARF */
	int dwarf_fd; /* or -1 */
};

typedef void op_name_source(struct op_naming *naming);

op_name_source op_names_of_file;
op_name_source op_names_of_kernel;
op_name_source op_names_of_module;

/* For the sources. Loads what was kept while recording. If that fails, the image says why. */
void op_naming_load_kept(struct op_naming *naming);

/* Whether a file could add anything: a missing name, or lines. */
bool op_naming_needs_more(const struct op_naming *naming);

/* Takes names and DWARF from a file that is known to be of this image. Closes fd or keeps it. */
void op_naming_use_file(struct op_naming *naming, int fd, const char *path);

/* Tries the debuginfod cache, and then the servers if there are any. */
void op_naming_ask_debuginfod(struct op_naming *naming);

/* Sets the image's why_unnamed. */
void op_naming_explain(struct op_naming *naming, const char *format, ...) OP_PRINTF(2);

#endif
