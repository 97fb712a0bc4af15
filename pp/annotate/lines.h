/* A profile's samples by source file and line. Inlined code counts where it was written. */
#ifndef PP_ANNOTATE_LINES_H
#define PP_ANNOTATE_LINES_H

#include "pp/code/bodies.h"
#include "pp/code/source_files.h"

/*
 * A note holds samples on a line, or the total of a function that starts there. A line may have
 * many notes.
 */
struct op_line_note {
	unsigned number;
	const char *function; /* or NULL */
	const struct op_amount *amounts;
};

struct op_file_key {
	uint64_t identity; /* the address of its pooled path, or else its image */
	uint64_t has_path;
};

/*
 * A source file and its notes. Without a path it holds an image's samples that have no line, and
 * all its notes are about functions.
 */
struct op_annotated_file {
	struct op_file_key key;
	const char *path; /* as recorded; or NULL */
	uint32_t image;
	struct op_amount *amounts;
	OP_VECTOR(struct op_line_note) notes; /* by line */
};

/*
 * The hottest file is first, and those without a path are last. A file has no samples if a function
 * starts in it but only code inlined from elsewhere was sampled.
 */
struct op_annotated_files {
	OP_VECTOR_FIELDS(struct op_annotated_file);
};

void op_annotated_files_build(struct op_annotated_files *files, const struct op_bodies *bodies,
			      struct op_source_files *sources);
void op_annotated_files_deinit(struct op_annotated_files *files);

#endif
