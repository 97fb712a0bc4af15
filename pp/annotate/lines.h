/* A profile's samples by source file and line. Inlined code counts where it was written. */
#ifndef PP_ANNOTATE_LINES_H
#define PP_ANNOTATE_LINES_H

#include "pp/code/bodies.h"
#include "pp/code/source_files.h"

/* Samples on a line, or the total of a function that starts there. There may be many for a line. */
struct op_line_note {
	unsigned number;
	const char *function; /* or NULL */
	const struct op_amount *amounts;
};

struct op_file_key {
	uint64_t identity; /* the address of its pooled path, or else its image */
	uint64_t has_path;
};

/* Or the samples of one image that have no line; then its notes are all of functions. */
struct op_annotated_file {
	struct op_file_key key;
	const char *path; /* as recorded; or NULL */
	uint32_t image;
	struct op_amount *amounts;
	OP_VECTOR(struct op_line_note) notes; /* by line */
};

/* Hottest first, and those without a path last. One that only starts a function has no samples. */
struct op_annotated_files {
	OP_VECTOR_FIELDS(struct op_annotated_file);
};

void op_annotated_files_build(struct op_annotated_files *files, const struct op_bodies *bodies,
			      struct op_source_files *sources);
void op_annotated_files_deinit(struct op_annotated_files *files);

#endif
