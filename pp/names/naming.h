/*
 * Where the names of one kind of image come from. A new kind of image is a file here, and a row in
 * the tables in source.c and pp/names/resolve.c.
 */
#ifndef PP_NAMES_NAMING_H
#define PP_NAMES_NAMING_H

#include "libop/image/dwarf/debug_info.h"
#include "libop/image/symtab.h"
#include "pp/model/profile.h"
#include "pp/query/finder.h"

/* All zeros is none. */
struct op_found_file {
	char *path; /* for messages: a kept copy has none that could be opened */
	int fd;
};

void op_found_file_deinit(struct op_found_file *file);

/* Makes file a copy of fd, unless it is something already. */
void op_found_file_take(struct op_found_file *file, int fd, const char *path);

/* The naming of one image. */
struct op_naming {
	struct op_profile *profile;
	struct op_finder *finder;
	struct op_profile_image *image;
	const uint64_t *offsets; /* those that need names */
	size_t offset_count;
	bool wants_lines;
	bool wants_everything; /* all its symbols, whatever the offsets, and its code */

	/* What the source finds. */
	struct op_symtab symtab;
	uint64_t address_shift; /* from the symtab's addresses to those of the DWARF */
	struct op_found_file dwarf;
	struct op_found_file code;
};

static inline struct op_naming op_naming_for(struct op_profile *profile, struct op_finder *finder,
					     struct op_profile_image *image)
{
	return (struct op_naming){ .profile = profile, .finder = finder, .image = image };
}

typedef void op_name_source(struct op_naming *naming);

op_name_source op_names_of_file;
op_name_source op_names_of_kernel;
op_name_source op_names_of_module;

/* NULL for the kinds that need no symbol table. */
op_name_source *op_name_source_for(enum op_image_kind kind);

/* For the sources. Loads what was kept while recording. If that fails, the image says why. */
void op_naming_load_kept(struct op_naming *naming);

/* Whether a file could add anything: a missing name, lines, or code. */
bool op_naming_needs_more(const struct op_naming *naming);

/* Takes names and DWARF from a file that is known to be of this image. Closes fd, which may be -1.
 */
void op_naming_use_file(struct op_naming *naming, int fd, const char *path);

/* Tries the copies in the image store. */
void op_naming_use_kept_files(struct op_naming *naming);

/* Tries the debuginfod cache, and then the servers if there are any. */
void op_naming_ask_debuginfod(struct op_naming *naming);

/* Sets the image's why_unnamed. */
void op_naming_explain(struct op_naming *naming, const char *format, ...) OP_PRINTF(2);

#endif
