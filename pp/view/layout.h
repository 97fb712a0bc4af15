/* The pieces of OProfile's text layouts that several views share. */
#ifndef PP_VIEW_LAYOUT_H
#define PP_VIEW_LAYOUT_H

#include "libutil/units.h"
#include "pp/view/view.h"

/* Seven characters. */
struct op_shown op_show_percent(uint64_t part, uint64_t whole);

/* The path or its base name, as the options have it. */
const char *op_shown_path(const struct op_view_options *options, const char *path);

/* The same for an application. What stands in its place with --by is never shortened. */
const char *op_shown_application(const struct op_profile *profile,
				 const struct op_view_options *options, const char *application);

/* By the threshold, and by --include-symbols and --exclude-symbols. */
bool op_row_is_wanted(const struct op_profile *profile, const struct op_view_options *options,
		      const struct op_row *row);

/* The same for whole stacks: an answer for each sample, which the caller frees. */
bool *op_wanted_samples(const struct op_profile *profile, const struct op_view_options *options);

/* A line of left-aligned cells. Nothing follows the last one, not even its padding. */
struct op_text_line {
	FILE *out;
	size_t owed_spaces;
};

void op_text_line_cell(struct op_text_line *line, const char *text, size_t width);
void op_text_line_end(struct op_text_line *line);

/* The lines about the CPU, the events, the columns and idle time that head a report. */
void op_preamble_lines(const struct op_profile *profile, struct op_words *lines);
void op_print_preamble(const struct op_profile *profile, FILE *out);

/* "Idle: ...", if there were idle samples. The caller frees it. */
char *op_describe_idle(const struct op_profile *profile, const struct op_profile_event *event);

#endif
