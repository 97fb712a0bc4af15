/* Finds and reads the source files that debug information names. */
#ifndef PP_CODE_SOURCE_FILES_H
#define PP_CODE_SOURCE_FILES_H

#include "pp/model/profile.h"

struct op_source_search {
	struct op_words directories;

	/* Prefixes to cut from a path before it is looked for in the directories. */
	struct op_words bases;
};

struct op_source_file {
	const char *path; /* as recorded, less any ".." */
	char *found; /* where it is; NULL if nowhere */
	char *problem; /* why it was not read, or why it may not be the right text; or NULL */
	OP_VECTOR(const char *) lines; /* without their ends */
	struct op_buffer text;
};

struct op_known_source {
	uint64_t key; /* an id in paths */
	struct op_source_file *file;
};

struct op_build_time {
	uint64_t key; /* the image */
	uint64_t ns;
};

/* Set the first three members, and leave the rest zero. */
struct op_source_files {
	const struct op_profile *profile;
	const struct op_query *query;
	const struct op_source_search *search;

	struct op_string_pool paths;
	OP_TABLE(struct op_known_source) known;
	OP_TABLE(struct op_build_time) build_times;
};

/* Returns the normalized path. All spellings of one path give the same pointer. */
const char *op_source_files_path(struct op_source_files *sources, const char *recorded);

/*
 * Each file is read only once, and is_new says whether that was now. The image is one that was
 * built from the file; a file newer than it gets a warning.
 */
const struct op_source_file *op_source_files_read(struct op_source_files *sources,
						  const char *recorded, uint32_t image,
						  bool *is_new);
void op_source_files_deinit(struct op_source_files *sources);

/* Lines count from 1. Returns NULL if the file has no such line. */
static inline const char *op_source_text(const struct op_source_file *file, unsigned number)
{
	return number && number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}

#endif
