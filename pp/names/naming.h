/*
 * The state of naming one image, and the steps that the kinds of image share. pp/names/kinds.c says
 * which functions name each kind.
 */
#ifndef PP_NAMES_NAMING_H
#define PP_NAMES_NAMING_H

#include "libop/image/symtab.h"
#include "pp/model/profile.h"
#include "pp/names/source_map.h"
#include "pp/query/finder.h"

#define OP_NO_SYMBOL_NAME "(no symbol)"

/* An open file. It is all zeros if none was found. */
struct op_found_file {
	char *path; /* for messages; for a copy in the image store it is only a description */
	int fd;
};

void op_found_file_deinit(struct op_found_file *file);

static inline int op_found_fd(const struct op_found_file *file)
{
	return file->path ? file->fd : -1;
}

/* Stores a duplicate of fd in file, unless that holds one already. */
void op_found_file_take(struct op_found_file *file, int fd, const char *path);

struct op_naming {
	struct op_profile *profile;
	struct op_finder *finder;
	struct op_profile_image *image;
	const uint64_t *offsets; /* those that need names */
	size_t offset_count;
	bool wants_lines;
	bool wants_everything; /* all symbols and the code, not just those at the offsets */

	/* A kind's find_names fills these in. */
	struct op_symtab symtab;
	uint64_t address_shift; /* from the symtab's addresses to those of the DWARF */
	struct op_found_file dwarf;
	struct op_found_file code;
	const char *unknown_name; /* for code without a symbol; NULL means OP_NO_SYMBOL_NAME */

	/* These are used while locations are named. source_map is NULL if nothing gives lines. */
	struct op_source_map *source_map;
	struct op_source_frames frames;
};

static inline struct op_naming op_naming_for(struct op_profile *profile, struct op_finder *finder,
					     struct op_profile_image *image)
{
	return (struct op_naming){ .profile = profile, .finder = finder, .image = image };
}

/* These segments are ELF's PT_LOAD segments, which turn file offsets into addresses. */
static inline bool op_naming_has_symtab(const struct op_naming *naming)
{
	return naming->symtab.segments.count;
}

/* Finds an image's names, and its DWARF and code if wanted. Returns whether it found any names. */
typedef bool op_names_finder(struct op_naming *naming);

op_names_finder op_find_file_names;
op_names_finder op_find_vdso_names;
op_names_finder op_find_kernel_names;
op_names_finder op_find_module_names;
op_names_finder op_find_jit_names;

/* Loads the symbols that were kept while recording. If that fails, it sets why_unnamed. */
void op_naming_load_kept(struct op_naming *naming);

/* Whether another file could add anything: a missing name, lines, or code. */
bool op_naming_needs_more(const struct op_naming *naming);

/* Takes names and DWARF from a file that is known to be this image. It closes fd, or ignores -1. */
void op_naming_use_file(struct op_naming *naming, int fd, const char *path);

/* Tries the copies in the image store. */
void op_naming_use_kept_files(struct op_naming *naming);

/* Tries the debuginfod cache, and then the servers if there are any. */
void op_naming_ask_debuginfod(struct op_naming *naming);

/* Sets the image's why_unnamed. */
void op_naming_explain(struct op_naming *naming, const char *format, ...) OP_PRINTF(2);

#endif
