/* The layout that annotated source and assembly share: counts in a margin, and text beside it. */
#ifndef PP_ANNOTATE_ANNOTATOR_H
#define PP_ANNOTATE_ANNOTATOR_H

#include "pp/annotate/request.h"
#include "pp/code/bodies.h"

struct op_annotator {
	const struct op_annotate_request *request;
	const struct op_profile *profile;
	const struct op_bodies *bodies;
	struct op_source_files sources;
	size_t missing_sources;

	FILE *out;
	bool is_terminal;
	bool is_coloured;
};

/* The comment with the command line and the events. */
void op_annotator_heading(const struct op_annotator *annotator);
void op_annotator_counts(const struct op_annotator *annotator, const struct op_amount *amounts);

/* The margin. amounts may be NULL. */
void op_annotator_begin_line(const struct op_annotator *annotator, const struct op_amount *amounts);

/* As it is, but on a terminal with nothing that would control it. */
void op_annotator_text(const struct op_annotator *annotator, const char *text);

/* The comment with a function's total. */
void op_annotator_total(const struct op_annotator *annotator, const char *name,
			const struct op_amount *amounts);

/* Both take the amounts that the line began with. */
void op_annotator_end_colour(const struct op_annotator *annotator, const struct op_amount *amounts);
void op_annotator_end_line(const struct op_annotator *annotator, const struct op_amount *amounts);

/* A whole line without counts, escaped as names are. */
void op_annotator_remark(const struct op_annotator *annotator, const char *format, ...)
	OP_PRINTF(2);

bool op_annotator_reaches_threshold(const struct op_annotator *annotator,
				    const struct op_amount *amounts);

/* Says on stderr, once, what is wrong with it. */
const struct op_source_file *op_annotator_read_source(struct op_annotator *annotator,
						      const char *path, uint32_t image);

/* Says what op_annotator_read_source has left unsaid. */
void op_annotator_finish(const struct op_annotator *annotator);

#endif
