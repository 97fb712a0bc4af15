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
	size_t width;
};

/* Returns the terminal's code for a line with this share of all samples, or NULL for none. */
const char *op_heat_colour(double percent);

/* Prints the comment with the command line and the events. */
void op_annotator_heading(const struct op_annotator *annotator);
void op_annotator_counts(const struct op_annotator *annotator, const struct op_amount *amounts);

/* Prints the margin. It is blank if amounts is NULL. */
void op_annotator_begin_line(const struct op_annotator *annotator, const struct op_amount *amounts);

/* Prints source text unchanged, except that control characters are escaped on a terminal. */
void op_annotator_text(const struct op_annotator *annotator, const char *text);

/* Prints the comment with a function's total. */
void op_annotator_total(const struct op_annotator *annotator, const char *name,
			const struct op_amount *amounts);

/* Both take the amounts that the line began with. */
void op_annotator_end_colour(const struct op_annotator *annotator, const struct op_amount *amounts);
void op_annotator_end_line(const struct op_annotator *annotator, const struct op_amount *amounts);

/* Prints a whole line with a blank margin. Its text is escaped as names are. */
void op_annotator_remark(const struct op_annotator *annotator, const char *format, ...)
	OP_PRINTF(2);

bool op_annotator_reaches_threshold(const struct op_annotator *annotator,
				    const struct op_amount *amounts);

/* Reads a source file. The first time, it warns on stderr if something is wrong with it. */
const struct op_source_file *op_annotator_read_source(struct op_annotator *annotator,
						      const char *path, uint32_t image);

/* Sums up the missing source files, of which only the first few were named. */
void op_annotator_finish(const struct op_annotator *annotator);

#endif
