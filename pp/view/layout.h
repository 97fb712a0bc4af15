/* The pieces of OProfile's text layouts that several views share. */
#ifndef PP_VIEW_LAYOUT_H
#define PP_VIEW_LAYOUT_H

#include "libutil/units.h"
#include "pp/view/view.h"

/* The result is always seven characters wide. */
struct op_shown op_show_percent(uint64_t part, uint64_t whole);

/* Such as "1.250 s" or "31.5 M cycles". */
struct op_shown op_show_weight(const struct op_event *event, double weight);

/* Returns the path with --long-filenames, and otherwise its base name. */
const char *op_shown_path(const struct op_view_options *options, const char *path);

/* Does the same for an application. The names that --by puts in its place are never shortened. */
const char *op_shown_application(const struct op_profile *profile,
				 const struct op_view_options *options, const char *application);

/* A line of left-aligned cells. The last cell is not padded. */
struct op_text_line {
	FILE *out;
	size_t owed_spaces;
};

void op_text_line_cell(struct op_text_line *line, const char *text, size_t width);
void op_text_line_end(struct op_text_line *line);

/* The preamble heads a report. It describes the CPU, the events, the columns and idle time. */
void op_preamble_lines(const struct op_profile *profile, struct op_words *lines);
void op_print_preamble(const struct op_profile *profile, FILE *out);

/* Returns the line "Idle: ...", which the caller frees, or NULL if there were no idle samples. */
char *op_describe_idle(const struct op_profile *profile, const struct op_profile_event *event);

#endif
